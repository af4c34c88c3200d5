package io.cglet.agent.source.apiserver;

import java.io.IOException;
import java.security.KeyPair;
import java.time.Instant;
import java.util.Set;

/** What the JDK has no public API for. Public, since its implementation has another class loader. */
public interface DerEncoder {
    /** A PKCS#10 request. The hosts are names and IP addresses, and only a server has any. */
    byte[] nodeRequest(KeyPair key, String node, Set<String> hosts) throws IOException;

    byte[] selfSigned(KeyPair key, String name, String address, Instant from, Instant until) throws IOException;

    /** From the PEM of PKCS#1 or SEC 1. */
    byte[] toPkcs8(String pem) throws IOException;
}
