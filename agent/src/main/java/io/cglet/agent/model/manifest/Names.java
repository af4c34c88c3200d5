package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;
import java.util.regex.Pattern;

/** Kubernetes' rules for names. Each check passes over an absent value, which is the schema's business. */
enum Names {
    DNS_LABEL(
            63,
            "[a-z0-9]([-a-z0-9]*[a-z0-9])?",
            "lower-case letters, digits and '-', with a letter or digit at each end"),
    DNS_1035_LABEL(
            63,
            "[a-z]([-a-z0-9]*[a-z0-9])?",
            "lower-case letters, digits and '-', with a letter first and a letter or digit last"),
    DNS_SUBDOMAIN(253, Names.SUBDOMAIN, "lower-case letters, digits, '-' and '.', with a letter or digit at each end"),
    LABEL_VALUE(63, Names.WORD, "letters, digits, '-', '_' and '.', with a letter or digit at each end"),
    QUALIFIED(
            317,
            "((?=[^/]{1,253}/)" + Names.SUBDOMAIN + "/)?(?=.{1,63}$)" + Names.WORD,
            "an optional lower-case domain and '/', then up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"),
    PORT(
            15,
            "(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*",
            "lower-case letters, digits and single inner '-', with at least one letter"),
    DATA_KEY(253, "(?!\\.$|\\.\\.)[-._a-zA-Z0-9]+", "letters, digits, '-', '_' and '.'"),
    VARIABLE(Integer.MAX_VALUE, "[ -<>-~]+", "printable ASCII characters other than '='"),
    HEADER(Integer.MAX_VALUE, "[-A-Za-z0-9]+", "letters, digits and '-'");

    private static final String SUBDOMAIN = "[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
    private static final String WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?";

    private final int maxLength;
    private final Pattern form;
    private final String rule;

    Names(int maxLength, String form, String rule) {
        this.maxLength = maxLength;
        this.form = Pattern.compile(form);
        this.rule = rule;
    }

    boolean allows(String name) {
        return name.length() <= maxLength && form.matcher(name).matches();
    }

    String advice() {
        return "use " + rule;
    }

    void check(Field field) {
        if (field.hasText()) {
            check(field, field.text());
        }
    }

    void check(Field field, String name) {
        if (name.length() > maxLength) {
            field.error("is " + name.length() + " characters long", "use at most " + maxLength);
        } else if (!allows(name)) {
            field.error("\"" + name + "\" is not valid here", advice());
        }
    }
}
