package io.cglet.agent.managers.service;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One agent's nftables table. Each change is one transaction, so no packet meets half of one. Blocks. */
final class NftTable {
    private static final Pattern MEMBER = Pattern.compile("(?m)^\\s*(chain|set) (\\S+) \\{");

    private final String name;
    private String loaded = "";

    /** How nft showed it after that. */
    private String listed = "";

    NftTable(String name) {
        this.name = name;
    }

    /**
     * Says whether something else had changed the table.
     *
     * @param script a file for nft's input
     */
    boolean converge(NftRules rules, Path script) throws IOException {
        String now = list();
        String body = rules.body();
        // A flush may have come between the last load and its listing.
        boolean drifted = !loaded.isEmpty() && !(now.equals(listed) && now.contains(NftRules.IN_EVERY_TABLE));
        if (drifted || !body.equals(loaded)) {
            String table = "ip " + name;
            // Deleting the table would lose the sets that hold each client to its pod.
            String stale = MEMBER.matcher(now)
                    .results()
                    .filter(it -> !rules.defines(it.group(2)))
                    .map(it -> "delete " + it.group(1) + " " + table + " " + it.group(2) + "\n")
                    .collect(Collectors.joining());
            loaded = "";
            Files.writeString(
                    script,
                    "add table " + table + "\nflush table " + table + "\n" + stale + "table " + table + " {\n" + body
                            + "}\n");
            NetworkTool.NFT.run("-f", script.toString());
            listed = list();
            loaded = body;
        }
        return drifted;
    }

    /** Without the elements of named sets, which come and go with the traffic. Empty if there is no such table. */
    private String list() throws IOException {
        return NetworkTool.NFT
                .attempt(List.of("--terse", "list", "table", "ip", name))
                .out();
    }

    void remove() throws IOException {
        loaded = "";
        if (!list().isEmpty()) {
            NetworkTool.NFT.run("delete", "table", "ip", name);
        }
    }
}
