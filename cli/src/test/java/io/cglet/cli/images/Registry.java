package io.cglet.cli.images;

import io.cglet.testing.Guest;
import java.nio.file.Path;

/** Debian's docker-registry on the guest's loopback. It asks for a password, and has one image that the node lacks. */
final class Registry {
    static final String IMAGE = "127.0.0.1:5000/team/private:1";

    private Registry() {}

    static void start(Path folder) throws Exception {
        Guest.sh("""
                cd "$1"; mkdir registry; cd registry
                htpasswd -Bbn -C 4 reader sesame >passwords
                printf '%s\\n' 'version: 0.1' "storage: {filesystem: {rootdirectory: $PWD/data}}" 'http: {addr: "127.0.0.1:5000"}' \\
                  "auth: {htpasswd: {realm: test, path: $PWD/passwords}}" >config.yml
                systemd-run -q --collect --unit test-registry docker-registry serve "$PWD/config.yml"
                mkdir oci; tar -xf /opt/images/busybox.tar -C oci
                umoci config --image oci:localhost/busybox:lab --tag private --config.env SECRET_SAUCE=yes
                until curl -s -o /dev/null 127.0.0.1:5000/v2/; do sleep 1; done
                skopeo copy -q --dest-tls-verify=false --dest-creds reader:sesame oci:oci:private "docker://$2"
                """, folder, IMAGE);
    }

    static void stop() throws Exception {
        Guest.sh("systemctl stop test-registry");
    }

    static String secret(String name, String password) {
        return """
                {apiVersion: v1, kind: Secret, metadata: {name: %s}, type: kubernetes.io/dockerconfigjson,
                 stringData: {.dockerconfigjson: '{"auths": {"127.0.0.1:5000": {"username": "reader", "password": "%s"}}}'}}
                """.formatted(name, password);
    }
}
