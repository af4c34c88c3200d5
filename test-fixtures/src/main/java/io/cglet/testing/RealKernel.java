package io.cglet.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Marks tests that write to real cgroups. Maven leaves them out; {@code test-fixtures/guest/test} runs them as root in
 * a throw-away virtual machine. Anywhere else they fail before any of their code has run.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@Tag("kernel")
@ExtendWith(GuestOnly.class)
public @interface RealKernel {}
