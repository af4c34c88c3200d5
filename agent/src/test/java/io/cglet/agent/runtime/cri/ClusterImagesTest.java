package io.cglet.agent.runtime.cri;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Modes;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.ServiceAccounts;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the runtime takes from a cluster: the pods' ranges, and tokens. And who has to show a right to an image. */
class ClusterImagesTest extends CriFixture {
    private static final String PRIVATE = "registry.test/private/a:1";

    private Map<String, String> annotations = Map.of("role", "reader", "other", "x");

    /** The provider logs each request, and runs the script. */
    private void provide(String attributes, String script) throws IOException {
        Modes.set(Files.writeString(folder.resolve("helper"), "#!/bin/sh\ncat >>\"$1\"\n" + script + "\n"), 0755);
        Files.writeString(
                folder.resolve("providers.yaml"),
                "providers: [{name: helper, matchImages: ['*.test'], args: [%s/asked], tokenAttributes: {serviceAccountTokenAudience: registry, %s}}]"
                        .formatted(folder, attributes));
        start("cglet: {imageCredentialProviders: {config: providers.yaml, binDir: .}}");
        runtime.useServiceAccounts(new ServiceAccounts() {
            @Override
            public Account accountOf(Pod pod) {
                String name = pod.spec().serviceAccountName().orElseThrow();
                return new Account(new NamespacedName("default", name), name, annotations);
            }

            @Override
            public String tokenFor(Pod pod, String audience) {
                return "token-for-" + audience;
            }
        });
    }

    private static String answering(String password) {
        return "echo '{\"cacheKeyType\": \"Global\", \"cacheDuration\": \"1h\", \"auth\": {\"*.test\": {\"username\": \"u\", \"password\": \"%s\"}}}'"
                .formatted(password);
    }

    private PodContext ofAccount(String account) {
        PodContext local = ofImage(PRIVATE, "serviceAccountName: " + account + ", ");
        ObjectNode document = local.pod().document();
        document.withObjectProperty("metadata").put("uid", local.uid());
        return new PodContext(
                local.uid(),
                Pod.of(document),
                "",
                local.cgroup(),
                local.memoryBytes(),
                local.objects(),
                local.storage(),
                local.services(),
                local.dns(),
                local.node(),
                false);
    }

    private List<String> asked() throws IOException {
        return Files.readAllLines(folder.resolve("asked"));
    }

    @Test
    void aProviderGetsATokenAndTheAnnotationsItNamesAndItsImageIsNotEveryPods() throws IOException {
        provide(
                "requireServiceAccount: true, cacheType: Token, requiredServiceAccountAnnotationKeys: [role]",
                answering("sesame"));
        PodContext pod = ofAccount("a");
        prepare(pod);
        prepare(pod);
        assertThat(cri.pulls).hasSize(1);
        assertThat(asked())
                .singleElement()
                .asString()
                .contains(
                        "\"serviceAccountToken\":\"token-for-registry\"",
                        "\"serviceAccountAnnotations\":{\"role\":\"reader\"}");

        assertThat(refusal(ofImage(PRIVATE, ""))).hasMessageContaining("requires a service account");
        annotations = Map.of();
        assertThat(refusal(ofAccount("b"))).hasMessageContaining("lacks the annotation role");
    }

    @ParameterizedTest
    @CsvSource({"ServiceAccount, sesame, 2", "Token, sesame, 3", "ServiceAccount, token-for-registry, 3"})
    void anAnswerIsSharedAtMostWithinAnAccount(String cacheType, String password, int calls) throws IOException {
        cri.password = password;
        provide("requireServiceAccount: true, cacheType: " + cacheType, answering(password));
        for (String account : List.of("a", "a", "b")) {
            prepare(ofAccount(account));
        }
        assertThat(asked()).hasSize(calls);
    }

    @Test
    void aProviderThatNeedsNoAccountIsAskedWithoutAToken() throws IOException {
        provide("requireServiceAccount: false", answering("sesame"));
        prepare(ofImage(PRIVATE, ""));
        assertThat(asked()).singleElement().asString().doesNotContain("serviceAccount");
    }

    @Test
    void aProvidersComplaintIsShownWithoutTheToken() throws IOException {
        provide("requireServiceAccount: true", "echo bad token-for-registry >&2; exit 1");
        assertThat(refusal(ofAccount("a"))).hasMessageContaining("bad <token>");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            NeverVerifyPreloadedImages   |                       | 0
            NeverVerifyAllowlistedImages | registry.test/tools/* | 0
            NeverVerifyAllowlistedImages | registry.test/tool/*  | 1
            AlwaysVerify                 |                       | 1
            """)
    void aPreloadedImageIsVerifiedOnceIfThePolicyAsksAndIsNeverCollected(String policy, String allowed, int pulls)
            throws IOException {
        String settings = "imagePullCredentialsVerificationPolicy: %s\npreloadedImagesVerificationAllowlist: [%s]"
                .formatted(policy, allowed == null ? "" : allowed);
        cri.load("registry.test/tools/a:1");
        for (int agent = 0; agent < 2; agent++) {
            start(settings);
            prepare(ofImage("registry.test/tools/a:1", ""));
        }
        clock.advance(Duration.ofHours(1));
        runtime.freeDisk();

        assertThat(cri.pulls).hasSize(pulls);
        assertThat(cri.images).hasSize(1);
    }

    @Test
    void withNeverVerifyAPrivateImageIsEveryPods() throws IOException {
        start("imagePullCredentialsVerificationPolicy: NeverVerify");
        prepare(ofImage(PRIVATE, "imagePullSecrets: [{name: login}], "));
        prepare(ofImage(PRIVATE, ""));
        assertThat(cri.pulls).hasSize(1);
    }

    @Test
    void thePodCidrIsPassedOnceAndTheNodesOverridesTheConfigurations() throws IOException {
        start("podCIDR: 10.1.0.0/24");
        prepare(ofImage("app:1", ""));
        prepare(ofImage("app:1", ""));
        runtime.usePodCidr("10.2.0.0/24,fd00::/64");
        prepare(ofImage("app:1", ""));
        assertThat(cri.podCidrs).containsExactly("10.1.0.0/24", "10.2.0.0/24,fd00::/64");

        cri.errors.put("UpdateRuntimeConfig", "no template");
        assertThatThrownBy(() -> runtime.usePodCidr("10.3.0.0/24"))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("no template");
    }
}
