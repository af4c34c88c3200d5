package io.cglet.agent.runtime.cri.image;

import io.cglet.agent.model.document.Field;
import io.cglet.agent.runtime.ServiceAccounts;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What a credential provider wants to know of a pod's service account.
 *
 * @param perToken whether its answer is good only for the token that it was given
 */
record TokenAttributes(
        String audience,
        boolean perToken,
        boolean requiresAccount,
        List<String> requiredAnnotations,
        List<String> optionalAnnotations) {

    /** Reports what is wrong on the field. Kubernetes 1.33 has no cacheType, and caches by account. */
    static Optional<TokenAttributes> read(Field field) {
        if (!field.isPresent()) {
            return Optional.empty();
        }
        Field audience = field.get("serviceAccountTokenAudience");
        if (!audience.hasText()) {
            audience.error("is required", "");
        }
        Field required = field.get("requireServiceAccount");
        if (!required.isTrue() && !required.isFalse()) {
            required.error("must be true or false", "");
        }
        Field cacheType = field.get("cacheType");
        if (cacheType.isPresent() && !cacheType.is("Token") && !cacheType.is("ServiceAccount")) {
            cacheType.error("must be Token or ServiceAccount", "");
        }
        Field keys = field.get("requiredServiceAccountAnnotationKeys");
        if (required.isFalse() && !keys.items().isEmpty()) {
            keys.error("needs requireServiceAccount: true", "");
        }
        return Optional.of(new TokenAttributes(
                audience.text(),
                cacheType.is("Token"),
                required.isTrue(),
                texts(keys),
                texts(field.get("optionalServiceAccountAnnotationKeys"))));
    }

    private static List<String> texts(Field list) {
        return list.items().stream().map(Field::text).toList();
    }

    /** Those that the provider is shown. */
    Map<String, String> annotationsOf(ServiceAccounts.Account account) throws IOException {
        Map<String, String> shown = new TreeMap<>(account.annotations());
        for (String key : requiredAnnotations) {
            if (!shown.containsKey(key)) {
                throw new IOException("the service account " + account.name() + " lacks the annotation " + key);
            }
        }
        shown.keySet().removeIf(key -> !requiredAnnotations.contains(key) && !optionalAnnotations.contains(key));
        return shown;
    }
}
