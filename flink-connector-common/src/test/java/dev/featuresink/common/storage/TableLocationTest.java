package dev.featuresink.common.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No test here opens a store, so none of these addresses is ever contacted. */
class TableLocationTest {
    private static final String SECRET = "hunter2hunter2";

    @TempDir Path directory;

    private static TableLocation s3(String secret) {
        return TableLocation.of(
                "s3://bucket/t",
                Map.of(
                        "endpoint",
                        "http://127.0.0.1:1",
                        "region",
                        "r1",
                        "access_key_id",
                        "key-id",
                        "secret_access_key",
                        secret));
    }

    @ParameterizedTest
    @CsvSource({
        "/a/b/,/a/b",
        "/a/../b,/b",
        "/a%20b,/a%20b",
        "file:///a/b,/a/b",
        "file:/a/b,/a/b",
        "FILE://localhost/a,/a",
        "file:///a%20b+c,/a b+c",
        "file:///100%,/100%",
        "S3://bucket/a/b//,s3://bucket/a/b",
        "s3a://bucket/a,s3://bucket/a",
        "az://box,az://box",
        "gs://bucket/a b,gs://bucket/a b"
    })
    void spellingsOfAPathBecomeOne(String given, String root) {
        TableLocation location = TableLocation.of(given, Map.of());
        assertThat(location).hasToString(root);
        assertThat(location.resolve("data/x")).isEqualTo(root + "/data/x");
        assertThat(location.localPath().isPresent()).isEqualTo(root.startsWith("/"));
    }

    @Test
    void relativePathsAreFixedOnTheClient() {
        assertThat(TableLocation.of("t", Map.of()).localPath())
                .contains(Path.of("t").toAbsolutePath());
        assertThat(TableLocation.of("~/t", Map.of()).localPath())
                .contains(Path.of(System.getProperty("user.home"), "t"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                " ",
                "hdfs://name/t",
                "file://t",
                "file:t",
                "s3://",
                "s3:/bucket/t",
                "s3://bucket//t",
                "s3://bucket/../t",
                "/a\0b",
                "s3://user:" + SECRET + "@bucket/t",
                "az://box/t?sig=" + SECRET
            })
    void aBadPathIsRefusedWithoutItsSecret(String path) {
        assertThatThrownBy(() -> TableLocation.of(path, Map.of()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("Option 'path'")
                .hasMessageNotContaining(SECRET);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "s3://b/t | secret_acess_key | hunter2hunter2 | Did you mean 'secret_access_key'?",
                "s3://b/t | account_key | hunter2hunter2 | Unknown option 'storage.account_key' for"
                        + " s3://",
                "s3://b/t | endpoint | http://u:hunter2hunter2@127.0.0.1 | no credentials in it",
                "s3://b/t | allow_http | yes | true or false",
                "s3://b/t | role_arn | writer | an ARN",
                "s3://b/t | proxy_url | http://u:hunter2hunter2@127.0.0.1 | no credentials in it",
                "az://b/t | client_secret | hunter2hunter2 | Unknown option"
                        + " 'storage.client_secret'",
                "gs://b/t | role_arn | hunter2hunter2 | Unknown option 'storage.role_arn'",
                "abfss://b/t | account_key | hunter2hunter2 | abfss://container@account",
                "abfss://b@one.dfs.core.windows.net/t | account_name | two | different accounts",
                "s3://b/t | timeout | 30 | a time such as",
                "s3://b/t | client_max_retries | -1 | a whole number",
                "s3://b/t | session_token | hunter2hunter2\u00e9 | ASCII",
                "s3://b/t | session_token | ${vault:hunter2hunter2} | starts like a reference",
                "/t | secret_access_key | hunter2hunter2 | no effect on the local path"
            })
    void aBadOptionIsRefusedWithoutItsValue(
            String path, String name, String value, String message) {
        assertThatThrownBy(() -> TableLocation.of(path, Map.of(name, value)))
                .hasMessageContaining(message)
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void optionsThatContradictEachOtherAreRefused() {
        assertThatThrownBy(
                        () ->
                                TableLocation.of(
                                        "s3://b/t", Map.of("region", "a", "AWS_REGION", "b")))
                .hasMessageContaining("set twice");
        assertThatThrownBy(
                        () ->
                                TableLocation.of("s3://b/t", Map.of("access_key_id", "a"))
                                        .resolveOptions())
                .hasMessageContaining("Set both");
        assertThatThrownBy(
                        () ->
                                TableLocation.of(
                                                "s3://b/t",
                                                Map.of(
                                                        "endpoint",
                                                        "http://127.0.0.1:1",
                                                        "allow_http",
                                                        "false"))
                                        .resolveOptions())
                .hasMessageContaining("plain HTTP");
    }

    @ParameterizedTest
    @CsvSource({
        "access_key_id, a, profile, p",
        "profile, p, skip_signature, true",
        "skip_signature, true, role_arn, arn:r"
    })
    void twoIdentitiesAreRefused(String one, String itsValue, String other, String value) {
        assertThatThrownBy(() -> TableLocation.of("s3://b/t", Map.of(one, itsValue, other, value)))
                .hasMessageContainingAll(one, other, "contradict");
    }

    @Test
    void hadoopsAzurePathNamesTheContainerAndTheAccount() throws IOException {
        TableLocation location =
                TableLocation.of(
                        "abfss://box@team.dfs.core.windows.net/a/t/",
                        Map.of("secret_account_key", SECRET));
        assertThat(location.uriForLance()).isEqualTo("az://box/a/t");
        assertThat(List.of(location.bucket(), location.prefix())).containsExactly("box", "a/t");
        assertThat(TableLocation.of(location.resolve("child"), Map.of()).uriForLance())
                .isEqualTo("az://box/a/t/child");
        assertThat(location.resolveOptions())
                .containsEntry("azure_storage_endpoint", "https://team.blob.core.windows.net")
                .containsEntry("azure_storage_account_key", SECRET);
    }

    @ParameterizedTest
    @CsvSource({"az://b/t, secret_account_key", "gs://b/t, secret_service_account_key"})
    void aKeyHasASpellingThatFlinkMasks(String path, String option) {
        assertThat(ConfigurationUtils.hideSensitiveValues(Map.of("storage." + option, SECRET)))
                .doesNotContainValue(SECRET);
        assertThat(
                        TableLocation.of(path, Map.of(option, SECRET))
                                .failure("read", new IOException(SECRET)))
                .hasMessageEndingWith("***");
    }

    @Test
    void aFailureHidesTemporaryCredentialsThatTheServerRepeats() {
        assertThat(
                        s3("other")
                                .failure(
                                        "read",
                                        new IOException(
                                                "<Code>ExpiredToken</Code><Token-0>"
                                                        + SECRET
                                                        + "</Token-0>")))
                .hasMessageContaining("ExpiredToken")
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void aPlainHttpEndpointAllowsHttp() throws IOException {
        assertThat(s3(SECRET).resolveOptions()).containsEntry("allow_http", "true");
    }

    @Test
    void aFileReferenceIsReadAtEachUseAndNeverSerialized() throws IOException {
        Path file = Files.writeString(directory.resolve("secret"), "\uFEFF" + SECRET + "\r\n");
        TableLocation location = s3("${file:" + file + "}");
        assertThat(location.resolveOptions()).containsEntry("aws_secret_access_key", SECRET);
        assertThat(
                        new String(
                                InstantiationUtil.serializeObject(location),
                                StandardCharsets.ISO_8859_1))
                .contains("key-id")
                .doesNotContain(SECRET);

        Files.writeString(file, "rotated");
        assertThat(location.resolveOptions()).containsEntry("aws_secret_access_key", "rotated");
        Files.writeString(file, SECRET + "\nsecond line");
        assertThatThrownBy(location::resolveOptions)
                .hasMessageContaining("one line")
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void anEnvironmentReferenceIsResolved() throws IOException {
        assertThat(s3("${env:PATH}").resolveOptions())
                .containsEntry("aws_secret_access_key", System.getenv("PATH"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"${env:FEATURESINK_UNSET}", "${file:FEATURESINK_UNSET}"})
    void aReferenceToNothingFailsOnlyWhereItIsUsed(String reference) {
        TableLocation location = s3(reference);
        assertThatThrownBy(location::resolveOptions)
                .isInstanceOf(UnreachableException.class)
                .hasMessageContainingAll(
                        "storage.secret_access_key", "FEATURESINK_UNSET", "every TaskManager");
        assertThat(location.failure("read", new IOException(SECRET)))
                .hasMessageContaining("withheld")
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void aFailureHidesKeysAndSignatures() throws IOException {
        Path file = Files.writeString(directory.resolve("secret"), SECRET);
        Exception reply =
                new IOException("403 for key-id with " + SECRET + " at /t?X-Amz-Signature=abc&x=1");
        for (String secret : List.of(SECRET, "${file:" + file + "}")) {
            assertThat(s3(secret).failure("read", reply))
                    .hasNoCause()
                    .hasMessage(
                            "Can't read s3://bucket/t: 403 for *** with *** at"
                                    + " /t?X-Amz-Signature=***&x=1");
        }
    }

    @Test
    void aSecretThatContainsAnotherIsHiddenWhole() {
        for (Map<String, String> keys :
                List.of(
                        Map.of("access_key_id", "admin", "secret_access_key", "admin-" + SECRET),
                        Map.of("access_key_id", "admin-" + SECRET, "secret_access_key", "admin"))) {
            assertThat(
                            TableLocation.of("s3://b/t", keys)
                                    .failure("read", new IOException("admin-" + SECRET)))
                    .hasMessage("Can't read s3://b/t: ***");
        }
    }
}
