package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cli.render.Table;
import java.util.List;
import java.util.Map;

/** Quotas, with a row for each thing that one limits. */
final class QuotaTable {
    private QuotaTable() {}

    static Table of(List<JsonNode> quotas, boolean withNamespace) {
        List<String> headings = List.of("NAMESPACE", "NAME", "RESOURCE", "USED", "HARD", "SCOPES");
        int first = withNamespace ? 0 : 1;
        Table table = new Table(headings.subList(first, headings.size()));
        for (JsonNode quota : quotas) {
            for (Map.Entry<String, JsonNode> hard : quota.at("/status/hard").properties()) {
                table.add(List.of(
                                quota.at("/metadata/namespace").asText(),
                                quota.at("/metadata/name").asText(),
                                hard.getKey(),
                                quota.at("/status/used").path(hard.getKey()).asText(),
                                hard.getValue().asText(),
                                String.join(",", quota.path("spec").findValuesAsText("scopeName")))
                        .subList(first, headings.size()));
            }
        }
        return table;
    }
}
