package io.cglet.agent.runtime;

import java.util.List;

/** Which streams a client wants of a container. Without a command they are those of its main process. */
public record StreamRequest(List<String> command, boolean stdin, boolean stdout, boolean stderr, boolean tty) {}
