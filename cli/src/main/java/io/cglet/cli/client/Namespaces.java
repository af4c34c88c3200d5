package io.cglet.cli.client;

import picocli.CommandLine.Option;

/** The {@code -n} and {@code -A} options. */
public class Namespaces extends Namespace {
    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Every namespace.")
    private boolean all;

    public boolean isAll() {
        return all;
    }

    @Override
    public String name() {
        return all ? "" : super.name();
    }

    String nothingFound(String things) {
        return "No " + things + " found" + (all ? "." : " in " + name() + " namespace.");
    }
}
