#include "src/blame/checkout.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/path.h"
#include "src/blame/git.h"

/* With more paths than this, git is asked about its whole index and not about each. */
#define PATHSPECS_MAX 200

/* A name that only a rule for every name would ignore. */
#define ANY_NAME "any name 0"

/* The questions that one repository has to answer. */
typedef struct {
    char *path;
    GitQuestion **questions;
    size_t count;
    GitQuestion top; /* to the repository around this one, about this one's directory */
    bool is_inner;   /* there is one around it */
} Repository;

typedef struct {
    const Checkout *checkout;
    Git git;
    Map repositories; /* each comes after the one around it */
    StringSet made;   /* the new paths named .git */
} Inquiry;

static void add_question(Repository *repository, GitQuestion *question) {
    repository->questions =
        array_grow(repository->questions, repository->count, sizeof(GitQuestion *));
    repository->questions[repository->count++] = question;
}

/* A repository that the run has made is a leak like any other, and has no say about itself. */
static bool is_repository(const Inquiry *inquiry, const char *directory) {
    AUTO_FREE char *git = path_join(directory, ".git");
    return !string_set_has(&inquiry->made, git) && access(git, F_OK) == 0;
}

static Repository *innermost_repository(Inquiry *inquiry, const char *directory) {
    Repository *found = inquiry->repositories.items[0];

    for (const char *at = path_beneath(directory, found->path); *at;) {
        at = strchrnul(at + 1, '/');
        AUTO_FREE char *path = must_have(strndup(directory, (size_t)(at - directory)));
        Repository *inner = map_find(&inquiry->repositories, path);
        if (!inner && is_repository(inquiry, path)) {
            inner = map_obtain(&inquiry->repositories, path, sizeof *inner);
            inner->top = (GitQuestion){inner->path, .is_directory = true, .existed = true};
            inner->is_inner = true;
            add_question(found, &inner->top);
        }
        found = inner ? inner : found;
    }
    return found;
}

static void distribute(Inquiry *inquiry, GitQuestion *questions, size_t count) {
    AUTO_FREE char *last_directory = NULL;
    Repository *repository = NULL;

    for (size_t i = 0; i < count; i++)
        if (!questions[i].existed && string_ends_with(questions[i].path, "/.git"))
            string_set_add(&inquiry->made, questions[i].path);
    for (size_t i = 0; i < count; i++) {
        char *directory = path_parent(questions[i].path);
        if (!repository || !string_equal(directory, last_directory))
            repository = innermost_repository(inquiry, directory);
        free(last_directory);
        last_directory = directory;
        add_question(repository, &questions[i]);
    }
}

static const char *relative_path(const Repository *repository, const GitQuestion *question) {
    return path_beneath(question->path, repository->path);
}

/* Adds each entry of git's output, all of which end with NUL, to `answers`. */
static int ask(const Inquiry *inquiry, const Repository *repository, const Strings *arguments,
               const Text *input, StringSet *answers, Error *error) {
    AUTO_TEXT Text output = {0};

    int r = git_run(&inquiry->git, repository->path, arguments, input, &output, error);
    for (size_t at = 0; r == 0 && at < output.length; at += strlen(output.data + at) + 1)
        string_set_add(answers, output.data + at);
    return r;
}

static Strings split_words(const char *command) {
    AUTO_FREE char *copy = string_copy(command);
    Strings words = {0};

    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        strings_add(&words, word);
    return words;
}

/* "./" keeps a name that starts with a colon from being read as a pathspec's magic. The final slash
 * tells git that a path which is gone was a directory. */
static char *spell_for_ignore(const Repository *repository, const GitQuestion *question) {
    bool is_gone = question->is_directory && access(question->path, F_OK) < 0;
    return string_format("./%s%s", relative_path(repository, question), is_gone ? "/" : "");
}

static void add_entry(Text *input, const char *entry) {
    text_add_bytes(input, entry, strlen(entry) + 1);
}

/* People keep their dotfiles in a repository at HOME that ignores everything else. Such a rule says
 * nothing of what a suite may leave, in HOME or in a project beneath it that has no repository. */
static bool may_hold_dotfiles(const Inquiry *inquiry, const Repository *repository) {
    const char *home = inquiry->checkout->landmarks->home;
    return !repository->is_inner && home && path_beneath(home, repository->path);
}

static int ask_ignored(const Inquiry *inquiry, const Repository *repository, Error *error) {
    const Landmarks *landmarks = inquiry->checkout->landmarks;
    bool is_wary = may_hold_dotfiles(inquiry, repository);
    AUTO_FREE char *any_in_home = NULL, *any_in_project = NULL;
    Strings arguments = split_words("check-ignore --no-index --stdin -z");
    AUTO_TEXT Text input = {0};
    StringSet ignored = {0};

    if (is_wary) {
        any_in_home =
            string_format("./%s/" ANY_NAME, path_beneath(landmarks->home, repository->path));
        any_in_project =
            string_format("./%s/" ANY_NAME, path_beneath(landmarks->directory, repository->path));
        add_entry(&input, any_in_home);
        add_entry(&input, any_in_project);
    }
    for (size_t i = 0; i < repository->count; i++) {
        AUTO_FREE char *spelling = spell_for_ignore(repository, repository->questions[i]);
        add_entry(&input, spelling);
    }
    int r = ask(inquiry, repository, &arguments, &input, &ignored, error);

    for (size_t i = 0; i < repository->count; i++) {
        GitQuestion *question = repository->questions[i];
        AUTO_FREE char *spelling = spell_for_ignore(repository, question);
        const char *any =
            path_beneath(question->path, landmarks->directory) ? any_in_project : any_in_home;
        question->is_ignored =
            string_set_has(&ignored, spelling) && !(is_wary && string_set_has(&ignored, any));
    }
    string_set_free(&ignored);
    strings_free(&arguments);
    return r;
}

/* Asks the index about the questions that `is_wanted` accepts, if there are any. Files with a
 * filter, such as those of LFS, are left out: to compare one, git would run the filter's command,
 * which the suite may have chosen. They are judged like files that git does not track. */
static int ask_index(const Inquiry *inquiry, const Repository *repository, const char *command,
                     bool (*is_wanted)(const GitQuestion *), StringSet *answers, Error *error) {
    Strings arguments = split_words(command);
    size_t wanted = 0;

    for (size_t i = 0; i < repository->count; i++)
        wanted += is_wanted(repository->questions[i]);
    if (wanted > PATHSPECS_MAX)
        strings_add(&arguments, ":(attr:!filter)");
    for (size_t i = 0; wanted <= PATHSPECS_MAX && i < repository->count; i++) {
        const GitQuestion *question = repository->questions[i];
        AUTO_FREE char *pathspec =
            string_format(":(literal,attr:!filter)%s", relative_path(repository, question));
        if (is_wanted(question))
            strings_add(&arguments, pathspec);
    }
    int r = wanted > 0 ? ask(inquiry, repository, &arguments, NULL, answers, error) : 0;
    strings_free(&arguments);
    return r;
}

static bool may_be_tracked(const GitQuestion *question) {
    return question->existed;
}

static bool is_tracked_file(const GitQuestion *question) {
    return question->is_tracked && !question->is_directory;
}

/* The tag H is for an ordinary entry. Git would not compare one that is assumed to be unchanged. */
static int ask_tracked(const Inquiry *inquiry, const Repository *repository, Error *error) {
    StringSet listed = {0};

    int r = ask_index(inquiry, repository, "ls-files -v -z --", may_be_tracked, &listed, error);
    for (size_t i = 0; listed.map.count > 0 && i < repository->count; i++) {
        GitQuestion *question = repository->questions[i];
        AUTO_FREE char *line = string_format("H %s", relative_path(repository, question));
        question->is_tracked = question->existed && string_set_has(&listed, line);
    }
    string_set_free(&listed);
    return r;
}

/* In a line "XY PATH", Y is a space if the file is as the index has it. */
static int ask_differs(const Inquiry *inquiry, const Repository *repository, Error *error) {
    StringSet lines = {0}, differing = {0};

    int r = ask_index(inquiry, repository,
                      "status --porcelain -z -uno --no-renames --ignore-submodules=all --",
                      is_tracked_file, &lines, error);
    for (size_t i = 0; i < lines.map.count; i++) {
        const char *line = *(char **)lines.map.items[i];
        if (strlen(line) > 3 && line[1] != ' ')
            string_set_add(&differing, line + 3);
    }
    for (size_t i = 0; i < repository->count; i++) {
        GitQuestion *question = repository->questions[i];
        question->is_tracked &= r == 0;
        question->differs = question->is_tracked &&
                            (question->is_directory ||
                             string_set_has(&differing, relative_path(repository, question)));
    }
    string_set_free(&lines);
    string_set_free(&differing);
    return r;
}

static int ask_repository(const Inquiry *inquiry, const Repository *repository, Error *error) {
    /* A build tool's clone of a dependency is ignored as a whole, whatever its own rules say. */
    if (repository->top.is_ignored && !repository->top.is_tracked) {
        for (size_t i = 0; i < repository->count; i++)
            repository->questions[i]->is_ignored = true;
        return 0;
    }
    int r = inquiry->checkout->wants_ignored ? ask_ignored(inquiry, repository, error) : 0;
    if (r == 0)
        r = ask_tracked(inquiry, repository, error);
    return r < 0 ? r : ask_differs(inquiry, repository, error);
}

static void release_repository(void *item) {
    free(((Repository *)item)->questions);
}

int checkout_ask(const Checkout *checkout, GitQuestion *questions, size_t count, Error *error) {
    const char *top = checkout->landmarks->repository;
    Inquiry inquiry = {checkout};

    int r = git_find(&inquiry.git, top, checkout->started, checkout->account, error);
    if (r < 0)
        return r;
    (void)map_obtain(&inquiry.repositories, top, sizeof(Repository));
    distribute(&inquiry, questions, count);
    for (size_t i = 0; r == 0 && i < inquiry.repositories.count; i++)
        r = ask_repository(&inquiry, inquiry.repositories.items[i], error);

    map_free(&inquiry.repositories, release_repository);
    string_set_free(&inquiry.made);
    free(inquiry.git.program);
    return r;
}
