package dev.featuresink.common.storage;

import dev.featuresink.common.Suggestions;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An object store's options. Users write Lance's names, which go to Lance in their long form and to
 * OpenDAL translated. An option that can't reach both is not accepted.
 */
enum Service {
    S3(
            "s3",
            "s3",
            "aws_",
            Map.of(
                    "endpoint",
                    "endpoint",
                    "region",
                    "region",
                    "access_key_id",
                    "access_key_id",
                    "secret_access_key",
                    "secret_access_key",
                    "session_token",
                    "session_token",
                    "virtual_hosted_style_request",
                    "enable_virtual_host_style",
                    "server_side_encryption",
                    "server_side_encryption",
                    "sse_kms_key_id",
                    "server_side_encryption_aws_kms_key_id")),
    AZURE(
            "az",
            "azblob",
            "azure_storage_",
            Map.of(
                    "endpoint",
                    "endpoint",
                    "account_name",
                    "account_name",
                    "account_key",
                    "account_key",
                    "sas_token",
                    "sas_token")),
    GOOGLE(
            "gs",
            "gcs",
            "google_",
            Map.of("service_account", "credential_path", "service_account_key", "credential"));

    /** The options whose values are secret. */
    static final Set<String> CREDENTIALS =
            Set.of(
                    "access_key_id",
                    "secret_access_key",
                    "session_token",
                    "account_key",
                    "sas_token",
                    "service_account_key");

    private static final Set<String> CLIENT_OPTIONS =
            Set.of("allow_http", "timeout", "client_max_retries", "client_retry_timeout");
    private static final Pattern DURATION = Pattern.compile("(\\d{1,9}) ?(ms|s|m)");

    private final String scheme;
    private final String openDalScheme;
    private final String optionalPrefix;

    @SuppressWarnings("ImmutableEnumChecker") // Made by Map.of.
    private final Map<String, String> openDalNames;

    Service(
            String scheme,
            String openDalScheme,
            String optionalPrefix,
            Map<String, String> openDalNames) {
        this.scheme = scheme;
        this.openDalScheme = openDalScheme;
        this.optionalPrefix = optionalPrefix;
        this.openDalNames = openDalNames;
    }

    static Optional<Service> forScheme(String scheme) {
        return Stream.of(values()).filter(service -> service.scheme.equals(scheme)).findFirst();
    }

    String openDalScheme() {
        return openDalScheme;
    }

    /** Checks an option's name, and drops a prefix such as {@code aws_}. */
    String canonicalName(String given) {
        String name = given.toLowerCase(Locale.ROOT);
        name = name.startsWith(optionalPrefix) ? name.substring(optionalPrefix.length()) : name;
        Set<String> known = new TreeSet<>(openDalNames.keySet());
        known.addAll(CLIENT_OPTIONS);
        if (!known.contains(name)) {
            throw new IllegalArgumentException(
                    "Unknown option 'storage.%s' for %s:// paths.%s"
                            .formatted(given, scheme, Suggestions.forName(name, known)));
        }
        return name;
    }

    /** Checks the form of a value; Lance would ignore some wrong ones. */
    static void checkValue(String name, String value) {
        checkValue(name, value, "Option 'storage." + name + "'");
    }

    private static void checkValue(String name, String value, String source) {
        String expected =
                switch (name) {
                    case "endpoint" ->
                            value.matches("https?://[^@?#\\s]+")
                                    ? null
                                    : "a URL such as https://host:9000, with no credentials in it";
                    case "allow_http", "virtual_hosted_style_request" ->
                            value.matches("true|false") ? null : "true or false";
                    case "timeout" ->
                            DURATION.matcher(value).matches()
                                    ? null
                                    : "a time such as 500ms, 30s or 2m";
                    case "client_max_retries", "client_retry_timeout" ->
                            value.matches("\\d{1,9}") ? null : "a whole number";
                    // Native HTTP clients panic on a header with a line break in it.
                    default ->
                            name.equals("service_account_key") || value.matches("[ -~]+")
                                    ? null
                                    : "one line of ASCII text";
                };
        if (expected != null) {
            throw new IllegalArgumentException("%s must be %s.".formatted(source, expected));
        }
    }

    /**
     * Adds what follows from the given options, and the endpoint and region of the environment
     * where no option has them. The two clients read different variables, so neither may be left to
     * choose a server.
     */
    Map<String, String> withDefaults(Map<String, String> given, Map<String, String> environment) {
        Map<String, String> options = new TreeMap<>(given);
        if (this == S3) {
            if (given.containsKey("endpoint")) {
                options.putIfAbsent("virtual_hosted_style_request", "false");
            }
            inherit(
                    options,
                    "endpoint",
                    environment,
                    "AWS_ENDPOINT_URL_S3",
                    "AWS_ENDPOINT_URL",
                    "AWS_ENDPOINT");
            inherit(options, "region", environment, "AWS_REGION", "AWS_DEFAULT_REGION");
        }
        if (this == AZURE && given.containsKey("account_name")) {
            options.putIfAbsent(
                    "endpoint", "https://" + given.get("account_name") + ".blob.core.windows.net");
        }
        String endpoint = options.get("endpoint");
        if (endpoint != null && endpoint.startsWith("http://")) {
            options.putIfAbsent("allow_http", "true");
            if ("false".equals(options.get("allow_http"))) {
                throw new IllegalArgumentException(
                        "Option 'storage.endpoint' is plain HTTP, but 'storage.allow_http' is"
                                + " false. Change one of them.");
            }
        }
        if (this == S3 && endpoint != null) {
            options.putIfAbsent("region", "us-east-1");
        }
        if (options.containsKey("access_key_id") != options.containsKey("secret_access_key")) {
            throw new IllegalArgumentException(
                    "Set both 'storage.access_key_id' and 'storage.secret_access_key', or"
                            + " neither.");
        }
        return options;
    }

    /** Gives an option that is not set the value of the first of these variables that is. */
    private static void inherit(
            Map<String, String> options,
            String name,
            Map<String, String> environment,
            String... variables) {
        for (String variable : variables) {
            String value = environment.getOrDefault(variable, "").strip();
            if (!value.isEmpty() && !options.containsKey(name)) {
                checkValue(name, value, "The environment variable " + variable);
                options.put(name, value);
            }
        }
    }

    /** The one name under which Lance takes an option to be set, and skips the variables for it. */
    String longName(String name) {
        if (CLIENT_OPTIONS.contains(name)) {
            return name;
        }
        return optionalPrefix + (name.equals("sas_token") ? "sas_key" : name);
    }

    boolean hasCredentials(Map<String, String> options) {
        return options.keySet().stream().anyMatch(CREDENTIALS::contains);
    }

    static Duration requestTimeout(Map<String, String> options) {
        Matcher time = DURATION.matcher(options.getOrDefault("timeout", "60s"));
        if (!time.matches()) {
            throw new IllegalStateException("'storage.timeout' was not checked.");
        }
        long amount = Long.parseLong(time.group(1));
        return switch (time.group(2)) {
            case "ms" -> Duration.ofMillis(amount);
            case "s" -> Duration.ofSeconds(amount);
            default -> Duration.ofMinutes(amount);
        };
    }

    Map<String, String> openDalConfig(TableLocation location, Map<String, String> options) {
        Map<String, String> config = new HashMap<>();
        openDalNames.forEach(
                (name, openDalName) -> {
                    String value = options.get(name);
                    if (value != null) {
                        config.put(openDalName, value);
                    }
                });
        String[] bucketAndRoot = location.toString().substring(scheme.length() + 3).split("/", 2);
        config.put(this == AZURE ? "container" : "bucket", bucketAndRoot[0]);
        String prefix = bucketAndRoot.length == 1 ? "" : bucketAndRoot[1];
        config.put(
                "root",
                "/" + (location.encodesPrefix() ? PercentEncoding.asLanceStores(prefix) : prefix));
        if (this == S3 && hasCredentials(options)) {
            config.put("disable_config_load", "true");
            config.put("disable_ec2_metadata", "true");
        }
        config.computeIfPresent(
                "credential",
                (name, json) ->
                        Base64.getEncoder().encodeToString(json.getBytes(StandardCharsets.UTF_8)));
        return config;
    }
}
