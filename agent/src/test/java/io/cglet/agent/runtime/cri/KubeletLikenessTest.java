package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a kubelet runs on an older or plainer runtime, and what it gives each pod. */
class KubeletLikenessTest extends CriFixture {
    private void withDetail(String key, String json) {
        cri.status = cri.status.toBuilder().putInfo(key, json).build();
    }

    @Test
    void seLinuxOptionsKeepNoPodFromARuntimeWithoutSeLinux() {
        withDetail("config", "{\"enableSelinux\": false}");

        assertThat(run(ofImage("app:1", "securityContext: {seLinuxOptions: {level: s0}},"))
                        .pid())
                .isPresent();
        assertThat(ignored).singleElement().asString().startsWith("seLinuxOptions");
    }

    @Test
    void aHostPortWithoutItsPluginIsLeftToAClustersNetworkAndRefusedElsewhere() {
        withDetail(
                "cniconfig",
                "{\"Networks\": [{\"Config\": {\"Plugins\": [{\"Network\": {\"type\": \"cilium-cni\"}}]}}]}");
        PodContext pod = pod("containers: [{name: app, image: 'app:1', ports: [{containerPort: 80, hostPort: 80}]}]");

        assertThat(refusal(pod).getMessage()).contains("hostPort needs the CNI plugin portmap");
        assertThat(run(inCluster(pod)).pid()).isPresent();
        assertThat(ignored).singleElement().asString().startsWith("hostPort");
    }

    /** The fake runtime kills what it is asked to stop. */
    @Test
    void aStopSignalReachesTheContainerWhateverTheRuntimeKnowsOfIt() throws IOException {
        cri.version = "1.6.20";
        run(pod("containers: [{name: app, image: 'app:1', lifecycle: {stopSignal: SIGTERM}}]"));
        start("");
        Run adopted = runtime.recover().get(0);
        prepare(ofImage("app:1", "")); // so that there is a connection

        adopted.signal(Signal.TERM);

        assertThat(adopted.watch().join().code()).hasValue(143);
    }

    @Test
    void aClustersPodWithStrictGroupsIsRefusedAtAdmissionByARuntimeWithoutThem() {
        cri.status = Cri.StatusResponse.getDefaultInstance();
        prepare(ofImage("app:1", ""));
        PodContext strict = ofImage("app:1", "securityContext: {supplementalGroupsPolicy: Strict},");

        assertThat(runtime.support(inCluster(strict).pod()).refusals())
                .singleElement()
                .asString()
                .startsWith("spec.securityContext.supplementalGroupsPolicy: Strict needs");
        assertThat(runtime.support(strict.pod()).refusals()).isEmpty();
    }

    @Test
    void theSandboxIsReportedThoughTheImageCannotBePulled() {
        assertThat(refusal(ofImage("registry.test/private/app:1", ""))
                        .statusReason()
                        .reason())
                .isEqualTo("ErrImagePull");

        assertThat(readySandboxes)
                .singleElement()
                .extracting(Sandbox::addresses)
                .isEqualTo(List.of("10.0.0.2"));
    }

    @ParameterizedTest
    @CsvSource({"false, # Kubernetes-managed hosts file.", "true, # Kubernetes-managed hosts file (host network)."})
    void theHostsFileHasTheKubeletsHeaderAndTheAliases(boolean hostNetwork, String header) throws IOException {
        PodContext pod = ofImage(
                "app:1", "hostNetwork: " + hostNetwork + ", hostAliases: [{ip: 192.0.2.1, hostnames: [a, b]}],");
        prepare(pod);

        assertThat(Files.readAllLines(CriFiles.hosts(new StateDir(folder), pod.uid())))
                .startsWith(header)
                .endsWith("# Entries added by HostAliases.", "192.0.2.1\ta\tb");
    }

    @Test
    void aHostsFileOfTheFirstReleaseKeepsWhatItsContainersAdded() throws IOException {
        PodContext pod = ofImage("app:1", "");
        prepare(pod);
        String old = "# Made by cglet for 10.0.0.2.\n192.0.2.9 mine\n";
        Path hosts = Files.writeString(CriFiles.hosts(new StateDir(folder), pod.uid()), old);

        prepare(pod);

        assertThat(hosts).hasContent(old);
    }

    @Test
    void theRuntimesFeaturesAreKnownForTheNodesStatus() {
        prepare(ofImage("app:1", ""));

        assertThat(runtime.status().map(RuntimeStatus::features))
                .hasValue(new RuntimeStatus.Features(true, List.of(new RuntimeStatus.Handler("", true, true))));
    }

    @ParameterizedTest
    @CsvSource({
        "'', web, web",
        "'setHostnameAsFQDN: true,', web, web",
        "'subdomain: t,', web, web.t.default.svc.cluster.local",
        "'subdomain: t, setHostnameAsFQDN: true,', web.t.default.svc.cluster.local, web.t.default.svc.cluster.local"
    })
    void aSubdomainGivesAFullNameWhichIsTheHostNameOnRequest(String spec, String hostName, String fullName)
            throws IOException {
        PodContext pod = ofImage("app:1", spec);
        prepare(pod);

        assertThat(cri.sandboxes.get(0).getConfig().getHostname()).isEqualTo(hostName);
        assertThat(CriFiles.hosts(new StateDir(folder), pod.uid())).content().contains("10.0.0.2\t" + fullName);
    }

    @Test
    void aFullNameThatIsTooLongForAHostNameFailsTheSandbox() {
        NotReady refusal = refusal(ofImage("app:1", "setHostnameAsFQDN: true, subdomain: " + "t".repeat(50) + ","));

        assertThat(refusal.eventReason()).isEqualTo("FailedCreatePodSandBox");
        assertThat(refusal)
                .hasMessageStartingWith("Failed to create pod sandbox: failed to construct FQDN from pod hostname");
    }

    @Test
    void aSysctlMayBeWrittenWithSlashesAndProcIsMaskedByDefault() {
        run(ofImage("app:1", "securityContext: {sysctls: [{name: kernel/shm_rmid_forced, value: '1'}]},"));

        assertThat(cri.sandboxes.get(0).getConfig().getLinux().getSysctlsMap())
                .isEqualTo(Map.of("kernel.shm_rmid_forced", "1"));
        assertThat(cri.containers.get(0).getLinux().getSecurity().getMaskedPathsList())
                .contains("/proc/kcore");
        assertThat(cri.containers.get(0).getLinux().getSecurity().getReadOnlyPathsList())
                .contains("/proc/sys");
    }
}
