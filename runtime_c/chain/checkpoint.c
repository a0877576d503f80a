/* A chain as bytes: a header, and then named fields. Nothing in it depends on the wording of a message, on the C
 * interface, or on the layout of a chain in memory. */
#include <string.h>

#include "chain/b2c_chain.h"

typedef struct {
    char label[16];
    uint64_t fingerprint, size, checksum;
} header;

static const char LABEL[sizeof((header *)0)->label] = "bugs2c chain 2";
static const char FORMAT_1_LABEL[sizeof LABEL] = "bugs2c chain";

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? b2c_hash_bytes(hash, text, strlen(text)) : hash;
}

/* Another processor may round computed values otherwise, so they count only by their first digits, or not at all. */
static uint64_t hash_variable(const b2c_graph *graph, int variable) {
    const b2c_symbol *symbol = &graph->program->symbols[variable];
    const b2c_storage *storage = &graph->storage[variable];
    const b2c_space *space = &graph->space[symbol->is_random];
    uint64_t hash = hash_text(0, symbol->name);
    for (int k = 0, cell = storage->start; k < storage->size; k++, cell++) {
        const float rough = (float)space->value[cell];
        if (space->known[cell] == B2C_GIVEN)
            hash = b2c_hash_bytes(hash + (uint64_t)k, &space->value[cell], sizeof(double));
        else if (space->known[cell] && space->stochastic[cell] >= 0)
            hash = b2c_hash_bytes(hash, &rough, sizeof rough);
    }
    return hash;
}

/* Of the model's text, its data and its sites' updates. */
static uint64_t fingerprint(const b2c_model *model) {
    const b2c_graph *graph = &model->graph;
    const b2c_program *program = graph->program;
    uint64_t hash = hash_text((uint64_t)model->is_gibbs_only, model->insisted_move);
    for (const b2c_statement *statement = program->statements;
         statement != program->statements + program->statement_count; statement++) {
        hash = hash_text(hash, program->lines[statement->place.line]);
        for (int k = 0; k < statement->column_count; k++)
            hash = hash_text(hash, program->lines[statement->references[k].place.line]);
    }
    for (int v = 0; v < program->symbol_count; v++)
        if (graph->storage[v].is_placed && !b2c_is_hidden(graph, v)) hash = b2c_mix(hash, hash_variable(graph, v));
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        hash = hash_text(b2c_mix(b2c_mix(hash, (uint64_t)colour->count), b2c_to_bits(colour->sites->scale)),
                         colour->update->word);
    return hash;
}

/* Variables that the compiler made may share a name, so each is numbered too. */
static void archive_values(b2c_archive *archive, const char *scope, const b2c_graph *graph, double *plane) {
    for (int v = 0; v < graph->program->symbol_count; v++) {
        const b2c_symbol *symbol = &graph->program->symbols[v];
        const b2c_storage *storage = &graph->storage[v];
        int has_unknown = 0;
        for (int k = 0; symbol->is_random && storage->is_placed && k < storage->size && !has_unknown; k++) {
            const int node = b2c_producer(graph, storage->start + k);
            has_unknown = node >= 0 && graph->role[node] & B2C_IS_UNKNOWN && graph->role[node] & B2C_IS_NEEDED;
        }
        b2c_set_scope(archive, symbol->is_hidden ? "%s %d: " : "%s: ", scope, v);
        if (has_unknown) B2C_ARCHIVE_ARRAY(archive, symbol->name, plane + storage->start, storage->size);
    }
}

static void archive_start(b2c_chain *chain, b2c_archive *archive) {
    b2c_starter *starter = &chain->starter;
    const b2c_graph *graph = &chain->context.model->graph;
    B2C_ARCHIVE(archive, "number", starter->number);
    B2C_ARCHIVE(archive, "start attempts", starter->attempts);
    B2C_ARCHIVE(archive, "has given start", chain->context.has_given_start);
    B2C_ARCHIVE(archive, "length of notes", starter->notes.length);
    if (starter->notes.length >= starter->notes.capacity) archive->is_complete = starter->notes.length = 0;
    B2C_ARCHIVE_ARRAY(archive, "notes", starter->notes.at, starter->notes.length);
    if (!chain->context.has_given_start || chain->burn_in >= 0) return;
    if (b2c_is_loading(archive)) starter->given = b2c_read_inits(starter, NULL, 0, 0);
    archive_values(archive, "given", graph, starter->given);
}

static void archive_log(b2c_watch_log *log, b2c_archive *archive, int unknowns) {
    b2c_set_scope(archive, "watch: ");
    B2C_ARCHIVE(archive, "log density", log->log_density);
    B2C_ARCHIVE(archive, "count", log->count);
    B2C_ARCHIVE(archive, "stride", log->stride);
    B2C_ARCHIVE(archive, "looks", log->looks);
    B2C_ARCHIVE_OPTIONAL(archive, "near limit", log->near_limit);
    B2C_ARCHIVE_OPTIONAL(archive, "rounded", log->rounded);
    B2C_ARCHIVE_OPTIONAL(archive, "rounded cell", log->rounded_cell);
    B2C_ARCHIVE_OPTIONAL(archive, "strayed trick", log->strayed_trick);
    B2C_ARCHIVE_ARRAY(archive, "first values", log->first, unknowns);
    B2C_ARCHIVE_OPTIONAL(archive, "divergent count", log->divergent_count);
    if (log->divergent_count > 0) B2C_ARCHIVE_ARRAY(archive, "divergent", log->divergent, b2c_listed_divergent(log));
}

static void archive_warm_up(b2c_chain *chain, b2c_archive *archive) {
    b2c_stage stage = chain->warm_up.stage;
    b2c_set_scope(archive, "warm-up: ");
    B2C_ARCHIVE_OPTIONAL(archive, "stage", stage);
    B2C_ARCHIVE_OPTIONAL(archive, "part", chain->warm_up.part);
    if (!(archive->is_tuning = stage != B2C_NOT_BEGUN)) return;
    if (b2c_is_loading(archive)) b2c_begin_warm_up(chain, 0);
    chain->warm_up.stage = stage;
    b2c_archive_warm_up(&chain->warm_up, archive);
}

static void archive_chain(b2c_chain *chain, b2c_archive *archive) {
    b2c_context *context = &chain->context;
    B2C_ARCHIVE(archive, "burn-in", chain->burn_in);
    B2C_ARCHIVE(archive, "output key", chain->output_key);
    B2C_ARCHIVE(archive, "reads", chain->reads);
    B2C_ARCHIVE(archive, "version", context->position.version);
    B2C_ARCHIVE(archive, "is incomplete", context->position.is_incomplete);
    B2C_ARCHIVE_OPTIONAL(archive, "has left table", context->workspace.has_left_table);
    B2C_ARCHIVE_OPTIONAL(archive, "failed solutions", context->workspace.failed_solutions);
    b2c_archive_rng(archive, &context->rng);
    archive_start(chain, archive);
    archive_values(archive, "value", &context->model->graph, context->position.value);
    archive_warm_up(chain, archive);
    b2c_archive_schedule(&chain->schedule, archive);
    archive_log(&chain->log, archive, context->model->unknowns.count);
}

/* Saving changes nothing but scratch space. */
size_t b2c_save(const b2c_chain *chain, void *bytes, size_t room) {
    b2c_archive archive = {.destination = bytes, .size = room, .at = sizeof(header)};
    archive_chain((b2c_chain *)(uintptr_t)chain, &archive);
    if (archive.at > room) return archive.at;
    header head = {"", fingerprint(chain->context.model), archive.at,
                   b2c_hash_bytes(0, archive.destination + sizeof head, archive.at - sizeof head)};
    memcpy(head.label, LABEL, sizeof LABEL);
    memcpy(bytes, &head, sizeof head);
    return archive.at;
}

typedef struct {
    const b2c_model *model;
    const char *bytes;
    size_t size;
} saved_chain;

static const char *fault_of(const saved_chain *saved) {
    header head;
    if (saved->size < sizeof head) return "error: this saved chain is cut short or damaged";
    memcpy(&head, saved->bytes, sizeof head);
    if (!memcmp(head.label, FORMAT_1_LABEL, sizeof LABEL))
        return "error: this chain was saved by bugs2c 0.1, whose sampler was another; start a new one from its last "
               "draw";
    if (memcmp(head.label, LABEL, sizeof LABEL)) return "error: these bytes are not a saved chain";
    if (head.size != saved->size ||
        head.checksum != b2c_hash_bytes(0, saved->bytes + sizeof head, saved->size - sizeof head))
        return "error: this saved chain is cut short or damaged";
    if (head.fingerprint != fingerprint(saved->model))
        return "error: this chain was saved from another model, other data or other choices of update";
    return NULL;
}

static void read_chain(b2c_chain *chain, const void *context) {
    const saved_chain *saved = context;
    const char *fault = fault_of(saved);
    if (fault) b2c_fail(&chain->on_error, B2C_BAD_INPUT, fault);
    b2c_archive archive = {
        .source = saved->bytes + sizeof(header), .size = saved->size - sizeof(header), .is_complete = 1};
    b2c_init_chain(chain, saved->model);
    archive_chain(chain, &archive);
    if (!archive.is_complete)
        b2c_fail(&chain->on_error, B2C_BAD_INPUT,
                 "error: this chain was saved by a version of bugs2c that has other moves for it");
    const int has_left_table = chain->context.workspace.has_left_table;
    const int64_t failed_solutions = chain->context.workspace.failed_solutions;
    b2c_run_steps(&saved->model->refresh, &chain->context.workspace);
    chain->context.workspace.has_left_table = has_left_table;
    chain->context.workspace.failed_solutions = failed_solutions;
    if (chain->burn_in >= 0) chain->context.phase = B2C_SAMPLING;
}

b2c_status b2c_restore(const b2c_model *model, const void *bytes, size_t size, b2c_chain **result, b2c_error *error) {
    return b2c_make_chain(read_chain, &(saved_chain){model, bytes, size}, result, error);
}
