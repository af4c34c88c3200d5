package io.cglet.cli.plugins;

import io.cglet.agent.base.Io;
import io.cglet.wire.DraApi;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Prepares any claim as one CDI device, which sets the variable CLAIM to the claim's name. */
public final class SmallDraDriver extends SmallPlugin {
    public static final String NAME = "card.example.com";
    private static final String SERVICE = "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/";

    /** The names of the claims. */
    public final Set<String> prepared = ConcurrentHashMap.newKeySet();

    public volatile String unprepareError = "";

    public SmallDraDriver(Path cdiFolder) {
        super("DRAPlugin", NAME, "v1.DRAPlugin");
        on(
                SERVICE + "NodePrepareResources",
                DraApi.ClaimsRequest.class,
                DraApi.NodePrepareResourcesResponse.class,
                request -> {
                    DraApi.Claim claim = request.getClaims(0);
                    Path spec = cdiFolder.resolve(claim.getUid() + ".yaml");
                    if (prepared.add(claim.getName())) {
                        Io.run(() -> Files.writeString(
                                spec,
                                "{kind: example.com/card, devices: [{name: '%s', containerEdits: {env: [CLAIM=%s]}}]}"
                                        .formatted(claim.getUid(), claim.getName())));
                    }
                    var device = DraApi.Device.newBuilder()
                            .setPoolName("pool")
                            .setDeviceName(claim.getName())
                            .addCdiDeviceIds("example.com/card=" + claim.getUid());
                    return DraApi.NodePrepareResourcesResponse.newBuilder()
                            .putClaims(
                                    claim.getUid(),
                                    DraApi.NodePrepareResourceResponse.newBuilder()
                                            .addDevices(device)
                                            .build())
                            .build();
                });
        on(
                SERVICE + "NodeUnprepareResources",
                DraApi.ClaimsRequest.class,
                DraApi.NodeUnprepareResourcesResponse.class,
                request -> {
                    String error = unprepareError;
                    if (error.isEmpty()) {
                        prepared.remove(request.getClaims(0).getName());
                    }
                    return DraApi.NodeUnprepareResourcesResponse.newBuilder()
                            .putClaims(
                                    request.getClaims(0).getUid(),
                                    DraApi.NodeUnprepareResourceResponse.newBuilder()
                                            .setError(error)
                                            .build())
                            .build();
                });
    }
}
