package io.cglet.agent.managers.service;

import io.cglet.agent.base.Programs;
import io.cglet.cgroupfs.process.Executables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** The programs through which Services are set up, and the Debian packages that have them. Running one blocks. */
enum NetworkTool {
    NFT("nftables"),
    IP("iproute2"),
    CONNTRACK("conntrack"),
    DNSMASQ("dnsmasq-base");

    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    /** They are in sbin, which many a PATH lacks. */
    private static final Map<String, String> ENV = Map.of(
            "PATH",
            "/usr/sbin:/usr/bin:/sbin:/bin:" + Objects.requireNonNullElse(System.getenv("PATH"), "/usr/local/sbin"),
            "LC_ALL",
            "C");

    private final String debianPackage;

    NetworkTool(String debianPackage) {
        this.debianPackage = debianPackage;
    }

    boolean isInstalled() {
        return Executables.find(toString(), ENV.getOrDefault("PATH", ""), Path.of("/"))
                .isPresent();
    }

    String howToInstall() {
        return "install " + debianPackage;
    }

    void require() throws IOException {
        if (!isInstalled()) {
            throw new IOException("Services need the program " + this + "; " + howToInstall());
        }
    }

    Programs.Result attempt(List<String> arguments) throws IOException {
        require();
        return Programs.run(
                Stream.concat(Stream.of(toString()), arguments.stream()).toList(), ENV, "", TIMEOUT);
    }

    /** The output of a run that has to succeed. */
    String run(String... arguments) throws IOException {
        Programs.Result result = attempt(List.of(arguments));
        if (result.code() != 0) {
            throw new IOException(this + " failed: "
                    + result.err().strip().lines().findFirst().orElse("exit code " + result.code()));
        }
        return result.out();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
