package io.cglet.agent.server.kubelet;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.FileStamps;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.report.events.EventLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Keeps the HTTPS API on what its certificate's and its client CA's files hold now. Blocks. */
public final class TlsFiles {
    private final NodeServer server;
    private final Optional<Path> issued;
    private final EventLog events;
    private Optional<ClusterConfig.KeyPairFiles> certificate;
    private Optional<Path> authority;
    /** None at first, since the server read the files before this could look at them. */
    private Optional<FileStamps> certificateSeen = Optional.empty();

    private Optional<FileStamps> authoritySeen = Optional.empty();

    /** A certificate from the cluster comes before the configuration's, once it has appeared in {@code issued}. */
    public TlsFiles(NodeServer server, ClusterConfig config, Optional<Path> issued, EventLog events) {
        this.server = server;
        this.issued = issued;
        this.events = events;
        this.certificate = config.servingCertificate();
        this.authority = config.clientAuthority();
    }

    /** Changes nothing if it fails. */
    public synchronized void useCertificate(Optional<ClusterConfig.KeyPairFiles> files) throws IOException {
        server.useCertificate(orIssued(files));
        certificate = files;
    }

    /** Changes nothing if it fails. */
    public synchronized void useClientAuthority(Optional<Path> file) throws IOException {
        server.useClientAuthority(file);
        authority = file;
    }

    private Optional<ClusterConfig.KeyPairFiles> orIssued(Optional<ClusterConfig.KeyPairFiles> configured) {
        return issued.filter(Files::exists)
                .map(file -> new ClusterConfig.KeyPairFiles(file, file))
                .or(() -> configured);
    }

    /** Reads what has changed. What cannot be used, as between the writes of a certificate and its key, is reported once. */
    public synchronized void refresh() {
        Optional<FileStamps> pair = Optional.of(FileStamps.of(orIssued(certificate)
                .map(it -> List.of(it.certificate(), it.key()))
                .orElse(List.of())));
        if (!pair.equals(certificateSeen)) {
            certificateSeen = pair;
            attempt("serving certificate", () -> useCertificate(certificate));
        }
        Optional<FileStamps> trusted =
                Optional.of(FileStamps.of(authority.stream().toList()));
        if (!trusted.equals(authoritySeen)) {
            authoritySeen = trusted;
            attempt("client CA", () -> useClientAuthority(authority));
        }
    }

    private void attempt(String what, Io.Task change) {
        try {
            change.run();
        } catch (IOException e) {
            events.warning(
                    events.node(), "InvalidCertificate", "The " + what + " stays as it was: " + Failures.describe(e));
        }
    }
}
