package io.cglet.cgroupfs.linux;

import java.io.IOException;

/** A call that the kernel refused. The message says what was tried and, where it is known, what to do about it. */
public final class KernelException extends IOException {
    private static final long serialVersionUID = 1L;

    private final Errno errno;

    /** Takes the attempt as a verb phrase, such as {@code write "5" to /a/b}. */
    public KernelException(Errno errno, String attempt) {
        super("cannot " + attempt + ": " + errno.meaning() + " (" + errno + ")");
        this.errno = errno;
    }

    /** Takes an error number straight from the kernel, and keeps it in the message if {@link Errno} lacks it. */
    public KernelException(int errorNumber, String attempt) {
        this(
                Errno.of(errorNumber),
                Errno.of(errorNumber) == Errno.OTHER ? attempt + ", errno " + errorNumber : attempt);
    }

    private KernelException(KernelException cause, String advice) {
        super(cause.getMessage() + ": " + advice, cause);
        this.errno = cause.errno;
    }

    public Errno errno() {
        return errno;
    }

    /** For a call where this one errno is an expected outcome. */
    public void rethrowUnless(Errno expected) throws KernelException {
        if (errno != expected) {
            throw this;
        }
    }

    /** The same failure with a cause that a person can act on. */
    public KernelException because(String advice) {
        return new KernelException(this, advice);
    }
}
