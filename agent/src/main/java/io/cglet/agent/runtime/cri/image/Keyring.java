package io.cglet.agent.runtime.cri.image;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Secret;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Finds the logins for an image, by the kubelet's rules (pkg/credentialprovider/keyring.go). */
public final class Keyring {
    private Keyring() {}

    /** From the Secrets that a pod names. One that is missing or holds no Docker configuration is reported. */
    public static List<Login> ofPod(Pod pod, ConfigObjects objects, ImageName image, Consumer<String> loginErrors) {
        List<Login> logins = new ArrayList<>();
        for (String name : pod.spec().imagePullSecrets()) {
            Secret secret = objects.secrets().get(new NamespacedName(pod.key().namespace(), name));
            if (secret == null) {
                loginErrors.accept("the Secret \"" + name + "\" was not found");
                continue;
            }
            try {
                String current = secret.data().get(".dockerconfigjson");
                JsonNode entries = current != null
                        ? Json.MAPPER.readTree(current).path("auths")
                        : Json.MAPPER.readTree(secret.data().getOrDefault(".dockercfg", ""));
                List<Login> found = among(entries, image);
                if (found.isEmpty()) {
                    loginErrors.accept("the Secret \"" + name + "\" has no login for " + image.registry());
                }
                logins.addAll(found);
            } catch (JacksonException | IllegalArgumentException e) {
                // The parser's message would quote the Secret.
                loginErrors.accept("the Secret \"" + name + "\" is not a valid Docker configuration");
            }
        }
        return logins;
    }

    /** Of logins by pattern, the most specific first. */
    static List<Login> among(JsonNode entries, ImageName image) {
        return entries.properties().stream()
                .filter(entry -> matches(entry.getKey(), image))
                .sorted(Map.Entry.<String, JsonNode>comparingByKey().reversed())
                .map(entry -> Login.of(entry.getValue()))
                .toList();
    }

    /** A star stands for part of one label of the host's name. The port must be the same, and the path a prefix. */
    static boolean matches(String pattern, ImageName image) {
        String[] parts = pattern.replaceFirst("^https?://", "").split("/", 2);
        String path = parts.length == 1 ? "" : parts[1].replaceFirst("^v[12](/|$)", "");
        String host = Arrays.stream(ImageName.canonical(parts[0]).split("\\*", -1))
                .map(Pattern::quote)
                .collect(Collectors.joining("[^.:]*"));
        return image.registry().matches(host) && image.path().startsWith(path);
    }
}
