#include "base/json.h"
#include "src/doctor/output.h"
#include "src/runtimes/runtime.h"

#define SCHEMA 1

static json_t *controllers(const Host *host) {
    json_t *list = jansson.json_array();
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (NEEDS_CONTROLLER >> feature & 1 && host->present[feature])
            jansson.json_array_append_new(list, jansson_text(feature_names[feature]));
    return list;
}

static json_t *missing(const Host *host) {
    json_t *list = jansson.json_array();
    for (size_t i = 0; i < host->wanted.count; i++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "wanted", host->wanted.items[i]);
        jansson_set_text(object, "why", host->why.items[i]);
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *readable_runtimes(const Host *host) {
    json_t *list = jansson.json_array();
    for (size_t i = 0; host->present[FEATURE_BLAME] && runtimes[i]; i++)
        jansson.json_array_append_new(list, jansson.json_pack("{ssss}", "name", runtimes[i]->name,
                                                              "versions", runtimes[i]->versions));
    return list;
}

static json_t *describe_host(const Host *host) {
    json_t *object =
        jansson.json_pack("{sssI}", "nsrun", NSRUN_VERSION, "uid", (json_int_t)host->uid);

    jansson_set_text(object, "kernel", host->system.release);
    jansson_set_text(object, "containment",
                     host->containment ? containment_names[host->containment] : NULL);
    jansson_set_text(object, "scratch", host->scratch ? scratch_names[host->scratch] : NULL);
    jansson.json_object_set_new(object, "controllers", controllers(host));
    jansson.json_object_set_new(object, "landlock_abi",
                                host->landlock_abi ? jansson.json_integer(host->landlock_abi)
                                                   : jansson.json_null());
    jansson.json_object_set_new(object, "runtimes", readable_runtimes(host));
    jansson.json_object_set_new(object, "missing", missing(host));
    return object;
}

static json_t *describe_cases(const CaseResult *results, size_t count) {
    json_t *list = jansson.json_array();
    for (const CaseResult *result = results; result < results + count; result++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "case", result->id);
        jansson_set_text(object, "expected", result->expected);
        jansson_set_text(object, "observed", result->observed);
        jansson_set_text(object, "verdict", case_verdict_names[result->verdict]);
        jansson_set_text(object, "detail", result->detail.text[0] ? result->detail.text : NULL);
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *summarise(const CaseResult *results, size_t count, bool strict) {
    json_t *failing = jansson.json_array();
    json_t *object = jansson.json_pack("{sbsosI}", "passed", judge_passed(results, count, strict),
                                       "failing", failing, "total", (json_int_t)count);

    for (size_t i = 0; i < count; i++)
        if (judge_is_failing(results[i].verdict, strict))
            jansson.json_array_append_new(failing, jansson_text(results[i].id));
    for (CaseVerdict verdict = 0; verdict < CASE_VERDICT_COUNT; verdict++)
        jansson.json_object_set_new(
            object, case_verdict_names[verdict],
            jansson.json_integer((json_int_t)judge_count(results, count, verdict)));
    return object;
}

void output_json(const Host *host, const CaseResult *results, size_t count, bool strict,
                 Text *out) {
    AUTO_JSON json_t *document = jansson.json_pack(
        "{sisososo}", "schema", SCHEMA, "host", describe_host(host), "cases",
        describe_cases(results, count), "summary", summarise(results, count, strict));
    jansson_write(out, document);
}
