package io.cglet.agent.managers.dra;

import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.pods.devices.PodClaims;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One instance of a DRA driver. Both calls are idempotent and do not block, and a failure is an {@link IOException}. */
public interface DraDriver {
    CompletableFuture<List<PodClaims.Device>> prepare(AllocatedClaim claim);

    CompletableFuture<Void> unprepare(AllocatedClaim claim);
}
