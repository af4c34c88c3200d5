package io.cglet.agent.runtime.cri.grpc;

import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * How a server ended a call.
 *
 * @param message empty if it refused the call
 * @param headers all of its header blocks, in HPACK, from which {@link GrpcStatus} tells why
 */
public record Answer(Optional<ByteBuffer> message, ByteBuffer headers) {}
