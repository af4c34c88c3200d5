package io.cglet.agent.runtime.cri.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Digests;
import java.util.Base64;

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
        return Digests.sha256(String.join("\0", user, password, identityToken, registryToken));
    }

    @Override
    public String toString() {
        return "Login of " + user;
    }
}
