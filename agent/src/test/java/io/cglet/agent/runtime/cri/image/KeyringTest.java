package io.cglet.agent.runtime.cri.image;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyringTest {
    @ParameterizedTest
    @CsvSource({
        "nginx, docker.io/library/nginx:latest",
        "team/app:1.2, docker.io/team/app:1.2",
        "index.docker.io/nginx:1, docker.io/library/nginx:1",
        "localhost/a_b--c, localhost/a_b--c:latest",
        "host:5000/app, host:5000/app:latest",
        "[::1]:5000/app:x, [::1]:5000/app:x",
        "app@sha256:0123456789abcdef0123456789abcdef, docker.io/library/app@sha256:0123456789abcdef0123456789abcdef",
        "App,",
        "app:,",
        "a//b,",
        "https://host.test/app,"
    })
    void namesAreCompletedAsDockerDoes(String written, String full) {
        assertThat(ImageName.parse(written).map(ImageName::toString)).isEqualTo(Optional.ofNullable(full));
    }

    @ParameterizedTest
    @CsvSource({
        "https://index.docker.io/v1/, nginx, true",
        "*.example.test, eu.example.test/app, true",
        "*.example.test, a.eu.example.test/app, false",
        "*.example.test, eu.example.test.evil.test/app, false",
        "example.test, example.test:5000/app, false",
        "example.test:5000/team, example.test:5000/team/app, true",
        "example.test/team, example.test/other/app, false",
        "example.test, exampleXtest.a/app, false"
    })
    void aLoginGoesOnlyToItsRegistry(String pattern, String image, boolean matches) {
        assertThat(Keyring.matches(pattern, ImageName.parse(image).orElseThrow()))
                .isEqualTo(matches);
    }
}
