/* The layers of a circuit that threads can share: those of one height. */
#include "target/marginal/b2c_marginal.h"

/* For each gate: of copying an addend, of an input of a choice, and of a closed form. */
static const double ADDEND_WORK = 1.5, CHOICE_WORK = 5, CLOSED_FORM_WORK = 60;

static void list_flows(const void *context, int number, b2c_arena *arena, b2c_ints *values) {
    const b2c_layer *layer = (const b2c_layer *)context + number;
    for (int n = 0; n < layer->count; n++) B2C_PUSH(arena, *values) = layer->first_value + n;
    for (const b2c_sums *sums = layer->inputs; sums != layer->inputs + layer->input_count; sums++)
        for (int a = 0; a < sums->addend_count; a++)
            for (int n = 0; n < layer->count; n++) B2C_PUSH(arena, *values) = sums->addends[a].column->cell[n];
}

static b2c_tier tier_from(b2c_builder *builder, const b2c_marginal_plan *plan, int first) {
    const b2c_layer *layers = plan->layers.at + first;
    b2c_items up = {0}, down = {0, 0, B2C_ADJOINTS, plan->value_count, list_flows, layers};
    for (; first + up.count < plan->layers.count && layers[up.count].height == layers->height; up.count++) {
        const b2c_layer *layer = &layers[up.count];
        for (int k = 0; k < layer->input_count; k++)
            down.work += ADDEND_WORK * layer->count * (1 + layer->inputs[k].addend_count);
        up.work += layer->count * (layer->type->draw ? CLOSED_FORM_WORK : CHOICE_WORK * layer->input_count);
    }
    up.work += down.work, down.count = up.count;
    return (b2c_tier){first, first + up.count, b2c_divide(builder->graph, builder->arena, builder->scratch, &up),
                      b2c_divide(builder->graph, builder->arena, builder->scratch, &down)};
}

void b2c_plan_tiers(b2c_builder *builder, b2c_marginal_plan *plan) {
    for (int first = 0; first < plan->layers.count;) {
        const b2c_tier tier = tier_from(builder, plan, first);
        b2c_tier *last = plan->tiers.count ? &plan->tiers.at[plan->tiers.count - 1] : NULL;
        if (last && !last->up && !last->down && !tier.up && !tier.down)
            last->end = tier.end;
        else
            B2C_PUSH(builder->arena, plan->tiers) = tier;
        first = tier.end;
    }
}
