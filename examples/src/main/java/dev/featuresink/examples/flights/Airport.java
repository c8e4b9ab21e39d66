package dev.featuresink.examples.flights;

/** The two ends of a flight, in the order of their features. */
enum Airport {
    ORIGIN,
    DESTINATION;

    String of(FlightFeatures flight) {
        return this == ORIGIN ? flight.origin() : flight.destination();
    }
}
