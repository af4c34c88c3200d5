package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.ServiceAccounts;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Asks the API server each time, since only a pull needs an answer. */
record ClusterAccounts(Api api) implements ServiceAccounts {
    /** The shortest that the API server gives. */
    private static final int TOKEN_SECONDS = 600;

    @Override
    public Account accountOf(Pod pod) throws IOException {
        JsonNode account = api.get(TokenManager.accountPath(pod));
        return new Account(
                Reflector.keyOf(account),
                account.at("/metadata/uid").asText(),
                account.at("/metadata/annotations")
                        .propertyStream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, it -> it.getValue().asText())));
    }

    @Override
    public String tokenFor(Pod pod, String audience) throws IOException {
        return TokenManager.request(api, pod, Optional.of(audience), TOKEN_SECONDS)
                .at("/status/token")
                .asText();
    }
}
