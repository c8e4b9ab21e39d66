package dev.featuresink.common.storage;

import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import software.amazon.awssdk.auth.credentials.AnonymousCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.client.config.ClientOverrideConfiguration;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.http.apache5.ProxyConfiguration;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.LegacyMd5Plugin;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.sts.StsClient;

/** Sets up the AWS SDK's clients from storage options. */
final class S3Clients {
    /** A few stores of one process may be busy at once. */
    private static final int MOST_CONNECTIONS = 4 * RemoteStore.PARALLEL_REQUESTS;

    /** S3 closes a connection after about 20 idle seconds. */
    private static final Duration LONGEST_IDLE = Duration.ofSeconds(15);

    private S3Clients() {}

    static boolean usesVirtualHosts(Map<String, String> settings) {
        return "true".equals(settings.get("virtual_hosted_style_request"));
    }

    static S3Client s3(Map<String, String> settings, AwsCredentialsProvider credentials) {
        // RemoteStore repeats requests itself.
        ClientOverrideConfiguration.Builder overrides =
                overridesOf(settings).retryStrategy(AwsRetryStrategy.doNotRetry());
        if ("true".equals(settings.get("request_payer"))) {
            overrides.putHeader("x-amz-request-payer", "requester");
        }
        S3ClientBuilder builder =
                S3Client.builder()
                        .httpClient(http(settings))
                        .credentialsProvider(credentials)
                        .region(Region.of(settings.get("region")))
                        .overrideConfiguration(overrides.build())
                        // Many servers other than Amazon's know neither the newer checksums nor
                        // chunked signatures.
                        .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                        .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                        .addPlugin(LegacyMd5Plugin.create())
                        .serviceConfiguration(
                                s3 ->
                                        s3.chunkedEncodingEnabled(false)
                                                .expectContinueEnabled(false)
                                                .pathStyleAccessEnabled(
                                                        !usesVirtualHosts(settings)));
        Optional.ofNullable(settings.get("endpoint"))
                .map(URI::create)
                .ifPresent(builder::endpointOverride);
        return builder.build();
    }

    static StsClient sts(Map<String, String> settings, AwsCredentialsProvider credentials) {
        return StsClient.builder()
                .httpClient(http(settings))
                .credentialsProvider(credentials)
                .region(Region.of(settings.get("region")))
                .overrideConfiguration(overridesOf(settings).build())
                .build();
    }

    /**
     * The endpoint that the SDK would take from a profile or a system property, where Lance doesn't
     * look.
     */
    static Optional<String> configuredEndpoint(Map<String, String> settings) {
        try (SdkHttpClient http = http(settings);
                S3Client unused =
                        S3Client.builder()
                                .httpClient(http)
                                .credentialsProvider(AnonymousCredentialsProvider.create())
                                .region(Region.US_EAST_1)
                                .overrideConfiguration(overridesOf(settings).build())
                                .build()) {
            return unused.serviceClientConfiguration().endpointOverride().map(URI::toString);
        }
    }

    private static ClientOverrideConfiguration.Builder overridesOf(Map<String, String> settings) {
        return ClientOverrideConfiguration.builder().defaultProfileName(settings.get("profile"));
    }

    private static SdkHttpClient http(Map<String, String> settings) {
        Duration timeout = Service.requestTimeout(settings);
        // Lance knows the variables for a proxy, but not Java's properties.
        ProxyConfiguration.Builder proxy =
                ProxyConfiguration.builder().useSystemPropertyValues(false);
        String url = settings.get("proxy_url");
        if (url != null) {
            proxy.useEnvironmentVariableValues(false)
                    .endpoint(URI.create(url.replaceFirst("/$", "")));
        } else {
            proxy.scheme(
                    settings.getOrDefault("endpoint", "").startsWith("http://") ? "http" : "https");
        }
        return Apache5HttpClient.builder()
                .maxConnections(MOST_CONNECTIONS)
                .connectionTimeout(timeout)
                .connectionAcquisitionTimeout(timeout)
                .socketTimeout(timeout)
                .connectionMaxIdleTime(LONGEST_IDLE)
                // Its thread would keep a job's classes loaded.
                .useIdleConnectionReaper(false)
                .expectContinueEnabled(false)
                .proxyConfiguration(proxy.build())
                .build();
    }
}
