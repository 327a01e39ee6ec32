/* For an ordinary user this only reads two files. The care is for root: with --user, the suite can
 * often write to the checkout, and so to the config file of the next run. A file that others can
 * change is therefore opened with that user's rights, and trust.c decides which of its keys hold.
 */
#include "src/options/layers.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "ns/account.h"
#include "src/options/config.h"
#include "src/options/settings.h"
#include "src/options/trust.h"

typedef struct {
    const char *path; /* NULL if there is no such file */
    bool named;
    bool secure; /* the caller is not root, or nobody but root can change the file */
    uid_t owner;
    Settings settings;
} Layer;

enum {
    LAYER_DEFAULTS,
    LAYER_OWN,
    LAYER_COUNT
};

/* A pipe, as from --config <(...), is the caller's own and has no path that could be swapped. */
static bool is_inherited_pipe(const char *path) {
    struct stat status;
    int fd = fd_named_by(path);
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool is_secure(const char *path) {
    return geteuid() != 0 || is_inherited_pipe(path) || trust_only_root_can_change(path);
}

static int open_as(const Account *user, const Layer *layer, Error *error) {
    AUTO_GIVE_BACK OwnRights own = {0};
    int r = account_borrow(user, &own, error);
    return r < 0 ? r : config_open(layer->path, layer->named, error);
}

/* With a `user`, the file is opened with that user's rights: an error quotes from it, and a link
 * could lead to any file of root's. */
static int read_layer(Layer *layer, const Account *user, const char *suite, Error *error) {
    AUTO_CLOSE int fd = open_as(user, layer, error);
    AUTO_TEXT Text content = {0};
    struct stat status;

    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0)
        return FAIL(error, errno, "cannot examine %s: %m; mend it, or name another", layer->path);
    layer->owner = status.st_uid;
    bool is_users = user && status.st_uid == user->uid && S_ISREG(status.st_mode);
    int r = config_read_open(layer->path, fd, layer->named || is_users, &content, error);
    return r < 0 ? r : config_parse(layer->path, &content, suite, &layer->settings, error);
}

/* The user that the suite will run as, or NULL. A file that others can change has no say in that,
 * since only the secure layers have been read so far. */
static const char *user_in_force(const Layer *layers, const Options *given) {
    if (given->user)
        return given->user;
    for (size_t i = LAYER_COUNT; given->command == COMMAND_RUN && i-- > 0;) {
        const Setting *setting = settings_find(&layers[i].settings, option_find("user"));
        if (setting)
            return setting->value;
    }
    return NULL;
}

static TrustContext judge_layer(const Layer *layer, const Account *user) {
    static const char *const changeable = "others than root can change or hide";
    static const char *const move = ", or move the line to a --defaults file that is root's alone";
    bool vouched_for = layer->named || layer->owner == 0;

    if (layer->secure && (geteuid() != 0 || layer->named || trust_only_root_can_hide(layer->path)))
        return (TrustContext){TRUST_EVERYTHING};
    if (layer->secure || (!user && vouched_for))
        return (TrustContext){TRUST_AS_CALLER, changeable, move};
    if (user && (vouched_for || layer->owner == user->uid))
        return (TrustContext){TRUST_AS_USER, changeable, move};
    return (TrustContext){TRUST_HARMLESS, "belongs to another user",
                          user ? move : ", or name the file with --config if you trust it"};
}

/* The secure files come first, since they may name the user with whose rights the others are
 * opened. */
static int read_layers(Layer *layers, const Options *given, Account *user, Error *error) {
    int r = 0;

    for (size_t i = 0; r == 0 && i < LAYER_COUNT; i++) {
        layers[i].secure = layers[i].path && is_secure(layers[i].path);
        if (layers[i].secure)
            r = read_layer(&layers[i], NULL, given->suite, error);
    }
    const char *name = user_in_force(layers, given);
    for (size_t i = 0; r == 0 && i < LAYER_COUNT; i++) {
        if (!layers[i].path || layers[i].secure)
            continue;
        if (name && !user->name)
            r = account_find(name, deadline_in(given->arm_timeout), user, error);
        if (r == 0)
            r = read_layer(&layers[i], name ? user : NULL, given->suite, error);
    }
    return r;
}

int layers_read(const char *own, const Options *given, const Settings *stronger, Options *options,
                Error *error) {
    Layer layers[LAYER_COUNT] = {
        [LAYER_DEFAULTS] = {given->defaults, .named = true},
        [LAYER_OWN] = {own, .named = given->config != NULL},
    };
    const Settings none = {0};
    Account user = {0};

    int r = read_layers(layers, given, &user, error);
    for (size_t i = 0; r == 0 && i < LAYER_COUNT; i++) {
        if (!layers[i].path)
            continue;
        TrustContext context = judge_layer(&layers[i], user.name ? &user : NULL);
        context.weaker = i == LAYER_OWN ? &layers[LAYER_DEFAULTS].settings : &none;
        context.stronger = stronger;
        r = trust_filter(&layers[i].settings, &context, options->command, &options->settings,
                         &options->warnings, error);
    }
    for (size_t i = 0; i < LAYER_COUNT; i++)
        settings_free(&layers[i].settings);
    account_free(&user);
    return r;
}
