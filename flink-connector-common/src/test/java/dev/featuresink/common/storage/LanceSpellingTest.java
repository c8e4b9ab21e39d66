package dev.featuresink.common.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the two clients are told, given options and an environment. No client is opened. */
class LanceSpellingTest {
    private static final Map<String, String> KEYS =
            Map.of("access_key_id", "id", "secret_access_key", "secret");

    @Test
    void bothClientsGetTheEnvironmentsEndpointAndRegionWhereNoOptionHasThem() throws Exception {
        Map<String, String> environment =
                Map.of(
                        "AWS_ENDPOINT_URL", "http://127.0.0.1:1",
                        "AWS_ENDPOINT_URL_S3", "http://127.0.0.1:2",
                        "AWS_DEFAULT_REGION", "eu-west-1");
        Map<String, String> options = Service.S3.withDefaults(KEYS, environment);

        assertThat(LanceSpelling.of(Service.S3, options, environment))
                .containsEntry("aws_endpoint", "http://127.0.0.1:2")
                .containsEntry("aws_region", "eu-west-1")
                .doesNotContainKey("aws_session_token");
        assertThat(options)
                .containsEntry("endpoint", "http://127.0.0.1:2")
                .containsEntry("region", "eu-west-1");
    }

    @Test
    void aBadVariableIsRefusedUnlessAnOptionBeatsIt() {
        Map<String, String> environment = Map.of("AWS_ENDPOINT", "no URL");
        assertThatThrownBy(() -> Service.S3.withDefaults(KEYS, environment))
                .hasMessageContaining("variable AWS_ENDPOINT must be a URL");
        assertThat(Service.S3.withDefaults(Map.of("endpoint", "http://127.0.0.1:1"), environment))
                .containsEntry("endpoint", "http://127.0.0.1:1");
    }

    @Test
    void aVariableThatForbidsPlainHttpIsRefusedOnlyWhereItMatters() throws Exception {
        Map<String, String> plain = Map.of("endpoint", "http://127.0.0.1:1", "allow_http", "true");
        Map<String, String> forbids = Map.of("AWS_ALLOW_HTTP", "false");
        assertThatThrownBy(() -> LanceSpelling.of(Service.S3, plain, forbids))
                .hasMessageContainingAll("storage.allow_http", "AWS_ALLOW_HTTP");
        assertThat(LanceSpelling.of(Service.S3, plain, Map.of("AWS_ALLOW_HTTP", "1")))
                .containsEntry("allow_http", "true");
        assertThat(LanceSpelling.of(Service.S3, Map.of("endpoint", "https://127.0.0.1:1"), forbids))
                .containsEntry("aws_endpoint", "https://127.0.0.1:1");
    }

    @Test
    void anAzureAccountDecidesTheEndpointOfBothClients() throws Exception {
        Map<String, String> environment = Map.of("AZURE_STORAGE_ENDPOINT", "http://127.0.0.1:1");
        Map<String, String> options =
                Service.AZURE.withDefaults(
                        Map.of("account_name", "a", "sas_token", "s"), environment);

        assertThat(LanceSpelling.of(Service.AZURE, options, environment))
                .containsEntry("azure_storage_endpoint", "https://a.blob.core.windows.net")
                .containsEntry("azure_storage_sas_key", "s");
        assertThat(options).containsEntry("endpoint", "https://a.blob.core.windows.net");
    }

    @ParameterizedTest
    @CsvSource({
        "service_account, GOOGLE_SERVICE_ACCOUNT",
        "service_account_key, GOOGLE_SERVICE_ACCOUNT_KEY"
    })
    void aGoogleOptionTakesTheNameOfItsVariable(String option, String variable) throws Exception {
        assertThat(
                        LanceSpelling.of(
                                Service.GOOGLE, Map.of(option, "ours"), Map.of(variable, "theirs")))
                .containsEntry("google_" + option, "ours")
                .doesNotContainKey(option);
    }

    @ParameterizedTest
    @CsvSource({
        "S3, client_max_retries, OBJECT_STORE_CLIENT_MAX_RETRIES",
        "GOOGLE, client_retry_timeout, OBJECT_STORE_CLIENT_RETRY_TIMEOUT",
        "AZURE, account_key, AZURE_STORAGE_TOKEN",
        "AZURE, sas_token, AZURE_STORAGE_ACCOUNT_KEY",
        "AZURE, sas_token, AZURE_FEDERATED_TOKEN_FILE",
        "GOOGLE, service_account, GOOGLE_SERVICE_ACCOUNT_KEY",
        "GOOGLE, service_account_key, GOOGLE_SERVICE_ACCOUNT",
        "GOOGLE, service_account_key, google_storage_token"
    })
    void aVariableThatLanceWouldPreferIsRefused(Service service, String option, String variable)
            throws Exception {
        Map<String, String> environment = Map.of(variable, "hidden too");
        assertThatThrownBy(() -> LanceSpelling.of(service, Map.of(option, "hidden"), environment))
                .hasMessageContainingAll("storage." + option, variable)
                .hasMessageNotContaining("hidden");
        assertThat(LanceSpelling.of(service, Map.of(), environment)).isEmpty();
    }
}
