package dev.featuresink.zarr.format;

/** Says what is wrong with metadata or a chunk; whoever catches it knows whose it is. */
final class FormatException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    FormatException(String problem) {
        super(problem);
    }

    FormatException(String problem, Throwable cause) {
        super(problem + " (" + cause.getMessage() + ")", cause);
    }
}
