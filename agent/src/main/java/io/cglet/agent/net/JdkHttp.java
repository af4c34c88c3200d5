package io.cglet.agent.net;

import java.net.http.HttpClient;

/** The JDK's HTTP client reads its settings once, so everyone gets it from here. */
public final class JdkHttp {
    static {
        // Probes set Host for virtual hosts, and each must prove that the server still accepts connections.
        System.setProperty("jdk.httpclient.allowRestrictedHeaders", "host,connection");
    }

    private JdkHttp() {}

    public static HttpClient.Builder newBuilder() {
        return HttpClient.newBuilder();
    }
}
