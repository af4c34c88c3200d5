package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.agent.inspect.Diagnosis;
import io.cglet.agent.inspect.Explanation;
import io.cglet.agent.inspect.MemoryBreakdown;
import io.cglet.agent.inspect.Rates;
import io.cglet.agent.inspect.Units;
import io.cglet.agent.report.events.Event;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.stats.CgroupStats;
import io.cglet.cgroupfs.stats.ProcessReader;
import io.cglet.cli.render.Terminal.Style;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.StringJoiner;

/** An explanation as lines no longer than a width, but for a word that is. */
final class ExplanationText {
    private static final int LABEL_WIDTH = 17;
    private static final int FEW_PROCESSES = 3;
    private static final int LONGEST_COMMAND = 300;

    private final Explanation explanation;
    private final int width;
    private final boolean wide;
    private final List<Line> lines = new ArrayList<>();

    ExplanationText(Explanation explanation, int width, boolean wide) {
        this.explanation = explanation;
        this.width = width;
        this.wide = wide;
    }

    /** For a terminal that scrolls, where the end stays in sight. */
    List<Line> valuesFirst() {
        heading();
        explanation.sections().forEach(this::section);
        events();
        diagnoses();
        return lines;
    }

    List<Line> diagnosesFirst() {
        heading();
        diagnoses();
        events();
        lines.add(Line.BLANK);
        add("", "Values", Style.BOLD);
        explanation.sections().forEach(this::section);
        return lines;
    }

    private void heading() {
        CgroupIdentity subject = explanation.subject();
        List<String> facts = new ArrayList<>(List.of(Cells.kind(subject)));
        subject.pod().ifPresent(pod -> facts.add(pod.qos().toString()));
        explanation.status().ifPresent(facts::add);
        add("", subject.fullName() + ": " + String.join(", ", facts), Style.BOLD);
        explanation.origin().ifPresent(origin -> row("spec", origin));
        explanation.adjustments().forEach(adjustment -> row("adjusted", adjustment));
        explanation.caveats().forEach(caveat -> row("note", caveat));
    }

    private void section(Explanation.Section section) {
        boolean isPod = section.identity().kind() == CgroupIdentity.Kind.POD;
        if (!section.identity().equals(explanation.subject())) {
            lines.add(Line.BLANK);
            add("", "Container " + section.identity().name(), Style.BOLD);
        }
        section.image().ifPresent(image -> row("image", image));
        if (!section.exists() || wide || section.identity().equals(explanation.subject())) {
            row("cgroup", section.exists() ? section.identity().path().toString() : "none now");
        }
        if (section.restarts().orElse(0) > 0 && !isPod) {
            row("restarts", Integer.toString(section.restarts().orElse(0)));
        }
        section.devices().forEach(device -> row("device", device.describe()));
        // A pod's CPU and memory values mostly repeat its containers', which name it where it binds.
        boolean brief = isPod && !wide && explanation.sections().size() > 1;
        if (!brief) {
            section.stats().ifPresent(stats -> use(stats, section.rates()));
            processes(section.processes());
        }
        for (Setting setting : Setting.values()) {
            List<Explanation.Value> values = section.values().stream()
                    .filter(it -> it.setting() == setting)
                    .toList();
            if (values.stream().anyMatch(it -> wide || isWorthShowing(it, brief))) {
                setting(values);
            }
        }
    }

    private static boolean isWorthShowing(Explanation.Value value, boolean brief) {
        boolean stated = value.field()
                .filter(field -> field.startsWith("annotation") || field.startsWith("spec."))
                .isPresent();
        boolean routine = value.setting() == Setting.SWAP_MAX || value.setting() == Setting.OOM_GROUP;
        return value.differs() || stated || !(brief || routine);
    }

    private void use(CgroupStats stats, Optional<Rates> rates) {
        rates.ifPresent(it -> {
            OptionalDouble share = it.throttled();
            String throttled =
                    share.isPresent() ? ", throttled in " + Units.percent(share.getAsDouble()) + " of periods" : "";
            row("cpu", Text.millicores(it.cpuMillis()) + throttled);
        });
        stats.memory().ifPresent(it -> {
            String swap =
                    it.swap().value() > 0 ? ", swap " + Text.bytes(it.swap().value()) : "";
            row("memory", "working set " + Text.bytes(it.workingSet().value()) + "; " + MemoryBreakdown.of(it) + swap);
        });
        long read = rates.map(Rates::readBytesPerSecond).orElse(0L);
        long written = rates.map(Rates::writtenBytesPerSecond).orElse(0L);
        if (read + written > 0) {
            row("IO", "reads " + Text.bytes(read) + "/s, writes " + Text.bytes(written) + "/s");
        }
        stats.pids().ifPresent(it -> row("pids", Long.toString(it.current())));
        if (!stats.pressure().isEmpty()) {
            StringJoiner stalls = new StringJoiner(", ");
            stats.pressure()
                    .forEach((resource, it) -> stalls.add(resource.name().toLowerCase(Locale.ROOT) + " "
                            + Units.percent(it.some().avg10() / 100)));
            row("pressure", stalls.toString());
        }
    }

    private void processes(List<ProcessReader.Summary> processes) {
        int shown = wide ? processes.size() : Math.min(FEW_PROCESSES, processes.size());
        for (int i = 0; i < shown; i++) {
            ProcessReader.Summary it = processes.get(i);
            String text = it.pid() + " " + Text.bytes(it.resident().value()) + " " + Text.safe(it.command());
            int most = wide ? LONGEST_COMMAND : Math.max(20, width - LABEL_WIDTH);
            row(i == 0 ? "processes" : "", Text.shortened(text, most));
        }
        if (shown < processes.size()) {
            row("", "and " + (processes.size() - shown) + " more");
        }
    }

    private void setting(List<Explanation.Value> files) {
        Explanation.Value first = files.get(0);
        List<Map.Entry<String, String>> steps = new ArrayList<>();
        first.field().ifPresent(field -> steps.add(Map.entry("set by", field)));
        first.formula().ifPresent(formula -> steps.add(Map.entry("formula", formula)));
        for (Explanation.Value file : files) {
            if (file.planned().isPresent() && (file.differs() || file.written().isEmpty() || explanation.simulated())) {
                steps.add(Map.entry(
                        "planned", assignment(file.file(), file.planned().get())));
            }
            if (file.written().isPresent() && !explanation.simulated()) {
                String mark = file.differs() ? "  (differs)" : "";
                steps.add(Map.entry(
                        "written", assignment(file.file(), file.written().get()) + mark));
            }
        }
        first.effective()
                .ifPresent(effect -> steps.add(Map.entry(explanation.simulated() ? "would be" : "in effect", effect)));
        for (int i = 0; i < steps.size(); i++) {
            String label = padded("  " + (i == 0 ? first.label() : ""), LABEL_WIDTH);
            Map.Entry<String, String> step = steps.get(i);
            add(label + padded(step.getKey(), "in effect ".length()), step.getValue(), Style.PLAIN);
        }
    }

    private static String assignment(String file, String text) {
        return file + " = " + (text.isEmpty() ? "(empty)" : text.replace("\n", "; "));
    }

    private void events() {
        if (!explanation.events().isEmpty()) {
            lines.add(Line.BLANK);
            add("", "Events", Style.BOLD);
        }
        for (Event event : explanation.events()) {
            row(
                    Text.age(Duration.between(event.last().wall(), Instant.now())) + " ago",
                    event.reason() + (event.count() > 1 ? " (x" + event.count() + ")" : "") + ": " + event.message());
        }
    }

    private void diagnoses() {
        lines.add(Line.BLANK);
        add("", "Diagnosis", Style.BOLD);
        if (explanation.diagnoses().isEmpty()) {
            String verdict = explanation.simulated()
                    ? "None: under --simulate nothing is enforced or measured."
                    : "Nothing is wrong that cglet can see.";
            add("  ", verdict, Style.GREEN);
        }
        for (Diagnosis diagnosis : explanation.diagnoses()) {
            Style style = switch (diagnosis.code().severity()) {
                case CRITICAL -> Style.RED;
                case WARNING -> Style.YELLOW;
                case NOTE -> Style.BOLD;
            };
            add("  ", diagnosis.code() + ": " + diagnosis.subject() + " " + diagnosis.summary(), style);
            diagnosis.evidence().forEach(evidence -> add("    - ", evidence, Style.PLAIN));
            add("    fix: ", diagnosis.remedy(), Style.PLAIN);
        }
    }

    private void row(String label, String text) {
        add(padded("  " + label, LABEL_WIDTH), text, Style.PLAIN);
    }

    private static String padded(String text, int columns) {
        return text + " ".repeat(Math.max(1, columns - text.length()));
    }

    /** Breaks at spaces, and indents the later lines as far as the lead. */
    private void add(String lead, String text, Style style) {
        StringBuilder line = new StringBuilder(lead);
        for (String word : Text.safe(text).split(" ", -1)) {
            if (line.length() > lead.length() && line.length() + word.length() > width) {
                lines.add(new Line(line.toString().stripTrailing(), style));
                line = new StringBuilder(" ".repeat(lead.length()));
            }
            line.append(word).append(' ');
        }
        lines.add(new Line(line.toString().stripTrailing(), style));
    }
}
