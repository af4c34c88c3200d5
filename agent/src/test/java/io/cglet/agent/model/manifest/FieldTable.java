package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Io;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** fields.txt, whose first lines describe its format. */
final class FieldTable {
    static final String EVERY_KIND = "every kind";

    /** Without comments. */
    static final List<String> LINES = Io.get(() -> {
        try (InputStream in = FieldTable.class.getResourceAsStream("fields.txt")) {
            return new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("//"))
                    .toList();
        }
    });

    private static final List<Entry> ENTRIES =
            rowsIn(LINES).stream().flatMap(Row::entries).toList();

    enum Sort {
        ACTED_ON,
        REFUSED,
        NO_EFFECT;

        static Sort parse(String words) {
            return valueOf(words.replace("†", "").strip().replace(' ', '_').toUpperCase(Locale.ROOT));
        }
    }

    /** As it is written. */
    record Row(List<String> types, List<String> fields, String host, String cri, String note) {
        private Stream<Entry> entries() {
            return fields.stream()
                    .map(field -> field.split(": ", 2))
                    .flatMap(field -> owners(field[0])
                            .map(type -> new Entry(
                                    type + "." + field[0],
                                    Stream.of(field).skip(1).findFirst(),
                                    Sort.parse(host),
                                    Sort.parse(cri))));
        }

        private Stream<String> owners(String field) {
            return types.equals(List.of(EVERY_KIND))
                    ? SchemaTypes.kinds().stream()
                            .filter(kind -> SchemaTypes.membersOf(kind).stream()
                                    .anyMatch(it -> it.name().equals(field)))
                    : types.stream();
        }
    }

    /** One field, such as {@code PodSpec.hostUsers}, or one value of it. */
    record Entry(String field, Optional<String> value, Sort host, Sort cri) {
        boolean isActedOn() {
            return host == Sort.ACTED_ON || cri == Sort.ACTED_ON;
        }

        @Override
        public String toString() {
            return field + value.map(it -> ": " + it).orElse("");
        }
    }

    private FieldTable() {}

    static boolean isRow(String line) {
        return line.contains("|");
    }

    static List<Row> rowsIn(List<String> lines) {
        List<Row> rows = new ArrayList<>();
        for (String line : lines.stream().filter(FieldTable::isRow).toList()) {
            String[] cells = line.split(" *\\| *", 4);
            String[] sorts = cells[2].split(" / ", 2);
            rows.add(new Row(
                    cells[0].isEmpty() ? rows.get(rows.size() - 1).types() : List.of(cells[0].split(", ", -1)),
                    List.of(cells[1].split(", ", -1)),
                    sorts[0],
                    sorts[sorts.length - 1],
                    cells.length > 3 ? cells[3] : ""));
        }
        return rows;
    }

    static List<Entry> entries() {
        return ENTRIES;
    }

    static List<Entry> entriesOf(SchemaTypes.Member member) {
        String field = member.toString();
        return ENTRIES.stream().filter(it -> it.field().equals(field)).toList();
    }

    /** By field, each way to it from a kind through fields that are acted on. The field itself is the last step. */
    static Map<String, List<List<SchemaTypes.Member>>> paths() {
        Map<String, List<List<SchemaTypes.Member>>> paths = new TreeMap<>();
        SchemaTypes.kinds().forEach(kind -> walk(kind, List.of(), paths));
        return paths;
    }

    private static void walk(
            String type, List<SchemaTypes.Member> above, Map<String, List<List<SchemaTypes.Member>>> paths) {
        for (SchemaTypes.Member member : SchemaTypes.membersOf(type)) {
            List<SchemaTypes.Member> path =
                    Stream.concat(above.stream(), Stream.of(member)).toList();
            paths.computeIfAbsent(member.toString(), field -> new ArrayList<>()).add(path);
            if (SchemaTypes.isObject(member.element())
                    && entriesOf(member).stream().anyMatch(Entry::isActedOn)) {
                walk(member.element(), path, paths);
            }
        }
    }
}
