package io.cglet.agent.policy.cpu;

import io.cglet.agent.base.StatusReason;

/** A pod cannot have the CPUs, the memory or the alignment that the policies promise it. */
public final class PinningException extends Exception {
    public static final String SHORTAGE = "UnexpectedAdmissionError";
    static final String SMT = "SMTAlignmentError";
    public static final String TOPOLOGY = "TopologyAffinityError";

    private static final long serialVersionUID = 1;

    private final String reason;

    public PinningException(String reason, String message) {
        super(message, null, false, false);
        this.reason = reason;
    }

    /** With the kubelet's reason. */
    public StatusReason statusReason() {
        return new StatusReason(reason, String.valueOf(getMessage()));
    }
}
