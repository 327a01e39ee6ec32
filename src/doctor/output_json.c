#include "base/json.h"
#include "src/doctor/output.h"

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
    jansson.json_object_set_new(object, "missing", missing(host));
    return object;
}

static json_t *describe_cases(const Finding *findings, size_t count) {
    json_t *list = jansson.json_array();
    for (const Finding *finding = findings; finding < findings + count; finding++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "case", finding->id);
        jansson_set_text(object, "expected", finding->expected);
        jansson_set_text(object, "observed", finding->observed);
        jansson_set_text(object, "verdict", case_verdict_names[finding->verdict]);
        jansson_set_text(object, "detail", finding->detail.text[0] ? finding->detail.text : NULL);
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *summarise(const Finding *findings, size_t count, bool strict) {
    json_t *failing = jansson.json_array();
    json_t *object = jansson.json_pack("{sbsosI}", "passed", judge_passed(findings, count, strict),
                                       "failing", failing, "total", (json_int_t)count);

    for (size_t i = 0; i < count; i++)
        if (judge_is_failing(findings[i].verdict, strict))
            jansson.json_array_append_new(failing, jansson_text(findings[i].id));
    for (CaseVerdict verdict = 0; verdict < CASE_VERDICT_COUNT; verdict++)
        jansson.json_object_set_new(
            object, case_verdict_names[verdict],
            jansson.json_integer((json_int_t)judge_count(findings, count, verdict)));
    return object;
}

void output_json(const Host *host, const Finding *findings, size_t count, bool strict, Text *out) {
    AUTO_JSON json_t *document = jansson.json_pack(
        "{sisososo}", "schema", SCHEMA, "host", describe_host(host), "cases",
        describe_cases(findings, count), "summary", summarise(findings, count, strict));
    jansson_write(out, document);
}
