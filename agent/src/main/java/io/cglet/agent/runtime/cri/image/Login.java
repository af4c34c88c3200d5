package io.cglet.agent.runtime.cri.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HexFormat;

/** What a registry is shown. Parts that are not used are empty. */
public record Login(String user, String password, String identityToken, String registryToken) implements Credential {
    /** From an entry of Docker's config.json or of a credential provider's answer. */
    static Login of(JsonNode entry) {
        String[] pair =
                new String(Base64.getMimeDecoder().decode(entry.path("auth").asText()), UTF_8).split(":", 2);
        return new Login(
                pair.length == 2 ? pair[0] : entry.path("username").asText(),
                pair.length == 2 ? pair[1] : entry.path("password").asText(),
                entry.path("identitytoken").asText(),
                entry.path("registrytoken").asText());
    }

    @Override
    public String digest() {
        try {
            String all = String.join("\0", user, password, identityToken, registryToken);
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(all.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every JVM has SHA-256", e);
        }
    }

    @Override
    public String toString() {
        return "Login of " + user;
    }
}
