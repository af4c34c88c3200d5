package io.cglet.cgroupfs.files;

import com.sun.jna.Function;
import com.sun.jna.LastErrorException;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.NativeLong;
import com.sun.jna.Pointer;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The names in a folder, one at a time and as bytes, so that neither their number nor their encoding matters. */
final class Listing implements AutoCloseable {
    /** Where d_name begins in a struct dirent64. */
    private static final int NAME_OFFSET = 19;

    /** musl has only the short name, for the same layout. */
    private static final Function READDIR = NativeLibrary.getProcess()
            .getFunction(Libc.extension("readdir64").isPresent() ? "readdir64" : "readdir", Function.THROW_LAST_ERROR);

    static {
        Libc.bind(Listing.class);
    }

    private final OpenFile folder;
    private final Pointer stream;

    /** Takes over the folder, and goes on from an earlier {@link #position}, or from 0 for the start. */
    Listing(OpenFile folder, long position) throws KernelException {
        Pointer opened = opendir(Libc.cString(folder.descriptor().asPath().toString()));
        if (opened == null) {
            int error = Native.getLastError();
            folder.close();
            throw new KernelException(error, "list " + folder.descriptor());
        }
        this.folder = folder;
        this.stream = opened;
        if (position != 0) {
            seekdir(stream, new NativeLong(position));
        }
    }

    private static native @Nullable Pointer opendir(byte[] path);

    private static native NativeLong telldir(Pointer stream);

    private static native void seekdir(Pointer stream, NativeLong position);

    private static native int closedir(Pointer stream);

    OpenFile folder() {
        return folder;
    }

    long position() {
        return telldir(stream).longValue();
    }

    /** With its closing NUL. */
    Optional<byte[]> next() throws KernelException {
        try {
            while (true) {
                Pointer entry = READDIR.invokePointer(new Object[] {stream});
                if (entry == null) {
                    return Optional.empty();
                }
                byte[] name = entry.getByteArray(NAME_OFFSET, (int) entry.indexOf(NAME_OFFSET, (byte) 0) + 1);
                if (!List.of(".", "..").contains(OpenFile.shown(name))) {
                    return Optional.of(name);
                }
            }
        } catch (LastErrorException e) {
            if (Errno.of(e.getErrorCode()) == Errno.ENOENT) {
                return Optional.empty(); // the folder has been removed
            }
            throw new KernelException(e.getErrorCode(), "list " + folder.descriptor());
        }
    }

    @Override
    public void close() {
        closedir(stream);
        folder.close();
    }
}
