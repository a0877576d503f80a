/* Which sites lie below a `cut`, and below how many.
 *
 * Sites that share a factor belong to one module (Plummer 2015, "Cuts in Bayesian graphical models"). A module that
 * reads another through a cut lies deeper than it. One that reads itself that way has no posterior to aim at, and is
 * swept with the rest. */
#include "plan/b2c_model.h"

typedef struct {
    int source, reader; /* a site, and a factor that reads it through a cut */
} cut_edge;

typedef B2C_LIST(cut_edge) cut_edges;

/* The planner's last blanket is the site's. */
static void add_edges(b2c_planner *planner, int site, cut_edges *edges) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_arena *scratch = planner->builder.scratch;
    b2c_ints cells = {0};
    b2c_push_targets(graph, scratch, &planner->blanket.beyond_cut, &cells);
    for (const int *cell = cells.at; cell != cells.at + cells.count; cell++)
        for (int e = graph->first_edge[*cell]; e < graph->first_edge[*cell + 1]; e++) {
            const b2c_readers readers = b2c_readers_at(graph, e);
            for (int node = readers.node; node < readers.node + readers.count; node++)
                if (!(graph->role[node] & B2C_IS_COMPUTED)) B2C_PUSH(scratch, *edges) = (cut_edge){site, node};
        }
    b2c_release(scratch, cells.at);
}

void b2c_find_cut_depths(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_arena *scratch = planner->builder.scratch;
    int cut_count = 0;
    for (int s = 0; s < model->graph.program->statement_count; s++)
        cut_count += (model->graph.program->statements[s].flags & B2C_CUT) != 0;
    if (!cut_count) return;

    int *module = b2c_new_partition(scratch, model->sites.count), *depth = B2C_NEW(scratch, int, model->sites.count);
    int *site_of_factor = b2c_filled(scratch, (size_t)model->graph.statement_of.count, -1);
    cut_edges edges = {0};
    for (int k = 0, count; k < model->sites.count; k += count) {
        const b2c_site *site = &model->sites.at[k];
        for (count = 1; k + count < model->sites.count && site->kind.is_dense &&
                        site[count].kind.statement == site->kind.statement;)
            b2c_unite(module, k, k + count++);
        b2c_find_blanket(&planner->blanket, b2c_cells_of_site(model, site), count * site->kind.size);
        for (int f = 0; f < planner->blanket.factors.count; f++) {
            int *other = &site_of_factor[planner->blanket.factors.at[f]];
            b2c_unite(module, k, *other < 0 ? *other = k : *other);
        }
        add_edges(planner, k, &edges);
    }
    for (int pass = 0; pass < cut_count; pass++)
        for (const cut_edge *edge = edges.at; edge != edges.at + edges.count; edge++) {
            if (site_of_factor[edge->reader] < 0) continue;
            const int above = b2c_part_of(module, edge->source),
                      below = b2c_part_of(module, site_of_factor[edge->reader]);
            if (above != below && depth[below] <= depth[above] && depth[above] < cut_count)
                depth[below] = depth[above] + 1;
        }
    for (int k = 0; k < model->sites.count; k++) {
        b2c_site *site = &model->sites.at[k];
        site->kind.cut_depth = depth[b2c_part_of(module, k)];
        if (site->kind.cut_depth) site->is_cut = 1, site->kind.site_class = B2C_OTHER_SITE;
    }
}
