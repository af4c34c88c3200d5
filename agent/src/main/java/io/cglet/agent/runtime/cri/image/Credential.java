package io.cglet.agent.runtime.cri.image;

/** What a pod has that shows its right to an image. */
public interface Credential {
    /** Stands for it in the record of who may use an image. */
    String digest();

    /** A pod whose service account's token got it a login. No {@link Login} has such a digest. */
    record OfPod(String uid) implements Credential {
        @Override
        public String digest() {
            return "pod " + uid;
        }
    }
}
