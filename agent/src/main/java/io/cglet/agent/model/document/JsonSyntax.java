package io.cglet.agent.model.document;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.util.Optional;

/** Feeds JSON values, one after another, to a {@link TreeBuilder}. */
final class JsonSyntax {
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .build();

    private JsonSyntax() {}

    /** The first syntax error, if any, within the nesting that the builder would take. */
    static Optional<Unreadable> firstError(String text) {
        try (JsonParser parser = FACTORY.createParser(text)) {
            while (parser.nextToken() != null && parser.getParsingContext().getNestingDepth() <= Documents.MAX_DEPTH) {
                parser.finishToken();
            }
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(explain(e));
        }
    }

    static void parse(String text, TreeBuilder tree) {
        try (JsonParser parser = FACTORY.createParser(text)) {
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                int line = parser.currentTokenLocation().getLineNr();
                switch (token) {
                    case START_OBJECT -> tree.begin(Node.Type.MAPPING, line);
                    case START_ARRAY -> tree.begin(Node.Type.LIST, line);
                    case END_OBJECT, END_ARRAY -> tree.end();
                    case FIELD_NAME, VALUE_STRING -> tree.add(Node.scalar(Node.Type.STRING, line, parser.getText()));
                    default -> tree.add(Scalars.resolve(parser.getText(), line));
                }
            }
        } catch (IOException e) {
            throw explain(e);
        }
    }

    /** The library's messages quote the input, so only the place is passed on. */
    private static Unreadable explain(IOException e) {
        if (e instanceof JsonProcessingException json && json.getLocation() != null) {
            return new Unreadable(
                    json.getLocation().getLineNr(),
                    "invalid JSON at column " + json.getLocation().getColumnNr(),
                    "look for a missing or extra comma, quote or bracket");
        }
        return new Unreadable(0, "invalid JSON: a key or number is too long", "");
    }
}
