package io.cglet.cli.inspect;

import io.cglet.agent.inspect.CgroupIdentity;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Where the user is in the live view, and what each key does. */
final class TopState {
    private static final int PAGE = 15;
    private static final int LONGEST_FILTER = 100;

    enum Page {
        LIST,
        FILTER,
        EXPLANATION,
        HELP
    }

    /** What the loop has to do after a key. */
    enum Next {
        DRAW,
        SAMPLE,
        QUIT
    }

    private record Opened(CgroupIdentity identity, String filterOutside) {}

    private final TopData data;
    private final Deque<Opened> opened = new ArrayDeque<>();
    private Page page = Page.LIST;
    private SortKey sort;
    private String filter;
    private Optional<CgroupIdentity> chosen = Optional.empty();
    private Optional<CgroupIdentity> explained = Optional.empty();
    private int scroll;

    TopState(TopData data, SortKey sort, String filter) {
        this.data = data;
        this.sort = sort;
        this.filter = filter;
    }

    void sample() throws IOException {
        data.sample(open());
        data.explain(explained);
    }

    Next press(int key) {
        if (key == Keys.CONTROL_C || key == Keys.CLOSED || (key == 'q' && page != Page.FILTER)) {
            return Next.QUIT;
        }
        return switch (page) {
            case LIST -> inList(key);
            case FILTER -> inFilter(key);
            case EXPLANATION, HELP -> inText(key);
        };
    }

    private Next inList(int key) {
        switch (key) {
            case '\r', '\n', Keys.RIGHT, 'l' -> {
                selected().ifPresent(row -> {
                    opened.push(new Opened(row.identity(), filter));
                    filter = "";
                    chosen = Optional.empty();
                });
                return Next.SAMPLE;
            }
            case Keys.ESCAPE, Keys.LEFT, Keys.BACKSPACE, Keys.DELETE, 'h' -> {
                if (opened.isEmpty() || (key == Keys.ESCAPE && !filter.isEmpty())) {
                    filter = "";
                    return Next.DRAW;
                }
                Opened left = opened.pop();
                chosen = Optional.of(left.identity());
                filter = left.filterOutside();
                return Next.SAMPLE;
            }
            case 'e' -> {
                explained = selected().map(Row::identity).or(this::open);
                page = explained.isPresent() ? Page.EXPLANATION : page;
                return Next.SAMPLE;
            }
            case '/' -> page = Page.FILTER;
            case '?' -> page = Page.HELP;
            default -> {
                SortKey.onKey(key).ifPresent(next -> {
                    sort = next;
                    chosen = Optional.empty();
                });
                move(step(key));
            }
        }
        return Next.DRAW;
    }

    private void move(int step) {
        List<Row> rows = rows();
        if (step != 0 && !rows.isEmpty()) {
            chosen = Optional.of(rows.get(Math.max(0, Math.min(rows.size() - 1, selectedIndex(rows) + step)))
                    .identity());
        }
    }

    private static int step(int key) {
        return switch (key) {
            case Keys.UP, 'k' -> -1;
            case Keys.DOWN, 'j' -> 1;
            case Keys.PAGE_UP -> -PAGE;
            case Keys.PAGE_DOWN, ' ' -> PAGE;
            case Keys.HOME, 'g' -> -Integer.MAX_VALUE / 2;
            case Keys.END, 'G' -> Integer.MAX_VALUE / 2;
            default -> 0;
        };
    }

    private Next inFilter(int key) {
        if (key == '\r' || key == '\n' || key == Keys.ESCAPE) {
            filter = key == Keys.ESCAPE ? "" : filter;
            page = Page.LIST;
        } else if (key == Keys.BACKSPACE || key == Keys.DELETE) {
            filter = filter.isEmpty() ? "" : filter.substring(0, filter.offsetByCodePoints(filter.length(), -1));
        } else if (key >= ' ' && filter.length() < LONGEST_FILTER) {
            filter += (char) key;
        } else {
            move(step(key));
        }
        return Next.DRAW;
    }

    private Next inText(int key) {
        if (step(key) != 0) {
            scroll = Math.max(0, scroll + step(key));
        } else {
            page = Page.LIST;
            scroll = 0;
            explained = Optional.empty();
            data.explain(explained);
        }
        return Next.DRAW;
    }

    /** The first line of a text to show, now that it is known how far it can scroll. */
    int scrollWithin(int furthest) {
        scroll = Math.max(0, Math.min(scroll, furthest));
        return scroll;
    }

    TopData data() {
        return data;
    }

    Page page() {
        return page;
    }

    SortKey sort() {
        return sort;
    }

    String filter() {
        return filter;
    }

    Optional<CgroupIdentity> open() {
        return Optional.ofNullable(opened.peek()).map(Opened::identity);
    }

    List<Row> rows() {
        return sort.arrange(data.listed(), filter);
    }

    /** The cursor follows the row that the user chose as the order changes. Until then it stays on the first. */
    int selectedIndex(List<Row> rows) {
        List<CgroupPath> paths = rows.stream().map(row -> row.identity().path()).toList();
        return Math.max(0, chosen.map(it -> paths.indexOf(it.path())).orElse(0));
    }

    Optional<Row> selected() {
        List<Row> rows = rows();
        return rows.isEmpty() ? Optional.empty() : Optional.of(rows.get(selectedIndex(rows)));
    }
}
