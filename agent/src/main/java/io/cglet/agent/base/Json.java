package io.cglet.agent.base;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jdk8.Jdk8Module;
import io.cglet.cgroupfs.IdSet;
import java.util.UUID;

/** The one JSON mapper. Building it is a visible share of a short command, so it loads on first use. */
public final class Json {
    /** Leaves out empty optionals when writing, and passes over unknown fields when reading. */
    public static final ObjectMapper MAPPER = JsonMapper.builder()
            .addModule(new Jdk8Module())
            .addMixIn(IdSet.class, IdSetAsText.class)
            .defaultPropertyInclusion(
                    JsonInclude.Value.construct(JsonInclude.Include.NON_ABSENT, JsonInclude.Include.ALWAYS))
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    private Json() {}

    /** The same for the same content, whatever the order of its keys. */
    public static String digest(JsonNode json) {
        try {
            ObjectWriter sorted = MAPPER.writer().with(JsonNodeFeature.WRITE_PROPERTIES_SORTED);
            return UUID.nameUUIDFromBytes(sorted.writeValueAsBytes(json)).toString();
        } catch (JsonProcessingException e) {
            throw new IllegalStateException(e);
        }
    }

    private abstract static class IdSetAsText {
        @JsonCreator
        static IdSet parse(String text) {
            return IdSet.parse(text);
        }

        @JsonValue
        @Override
        public abstract String toString();
    }
}
