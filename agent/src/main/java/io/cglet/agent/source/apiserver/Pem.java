package io.cglet.agent.source.apiserver;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Instant;
import java.util.Base64;
import java.util.Set;

/** Makes keys, certificate requests and self-signed certificates, and writes them as PEM. */
public final class Pem {
    private Pem() {}

    static KeyPair newKey() throws IOException {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IOException("cannot make a key: " + e.getMessage(), e);
        }
    }

    static String text(String label, byte[] der) {
        return "-----BEGIN " + label + "-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der) + "\n-----END " + label + "-----\n";
    }

    static String text(KeyPair key) {
        return text("PRIVATE KEY", key.getPrivate().getEncoded());
    }

    /** The hosts are names and IP addresses, and only a server has any. */
    static String nodeRequest(KeyPair key, String node, Set<String> hosts) throws IOException {
        return text("CERTIFICATE REQUEST", EncoderLoader.encode(encoder -> encoder.nodeRequest(key, node, hosts)));
    }

    /** The certificate, and then its key. */
    public static String selfSigned(String name, String address, Instant from, Instant until) throws IOException {
        KeyPair key = newKey();
        byte[] certificate = EncoderLoader.encode(encoder -> encoder.selfSigned(key, name, address, from, until));
        return text("CERTIFICATE", certificate) + text(key);
    }
}
