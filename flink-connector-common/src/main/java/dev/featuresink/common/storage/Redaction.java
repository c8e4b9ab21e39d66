package dev.featuresink.common.storage;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Takes credentials and signatures out of a server's or a library's message. */
final class Redaction {
    private static final Pattern SIGNATURE =
            Pattern.compile("(?i)((?:sig|signature|credential|security-token)=)[^&\\s\"',)]+");

    /** S3's error replies repeat parts of the request, also where no option has the credentials. */
    private static final Pattern ECHO =
            Pattern.compile(
                    "(?s)<(Token-\\d+|AWSAccessKeyId|SignatureProvided|(?:CanonicalRequest|StringToSign)\\w*)>.*?</\\1>");

    private Redaction() {}

    static String of(String text, Map<String, String> options) {
        List<String> secrets = new ArrayList<>();
        for (String name : Service.CREDENTIALS) {
            try {
                secrets.add(
                        SecretReferences.resolve(
                                "storage." + name, options.getOrDefault(name, "")));
            } catch (UnreachableException e) {
                return "(the reason is withheld, as it may hold a secret) " + e.getMessage();
            }
        }
        // The longest first, or the rest of a secret that contains another would show.
        secrets.sort(Comparator.comparingInt(String::length).reversed());
        String redacted =
                SIGNATURE
                        .matcher(ECHO.matcher(text).replaceAll("<$1>***</$1>"))
                        .replaceAll("$1***");
        for (String secret : secrets) {
            redacted = secret.isEmpty() ? redacted : redacted.replace(secret, "***");
        }
        return redacted;
    }
}
