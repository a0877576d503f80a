#include "moves/b2c_move.h"

/* In the order in which they are planned and run. */
#define EACH_MOVE(DO)                                                                                                  \
    DO(b2c_hmc_move)                                                                                                   \
    DO(b2c_groupwise_move)                                                                                             \
    DO(b2c_field_move)                                                                                                 \
    DO(b2c_independence_move)                                                                                          \
    DO(b2c_joint_draw_move)                                                                                            \
    DO(b2c_collapsed_move)                                                                                             \
    DO(b2c_sweep_move)                                                                                                 \
    DO(b2c_laplace_move)                                                                                               \
    DO(b2c_symmetry_move)                                                                                              \
    DO(b2c_mode_jump_move)                                                                                             \
    DO(b2c_tempering_move)                                                                                             \
    DO(b2c_long_step_move)                                                                                             \
    DO(b2c_lattice_move)                                                                                               \
    DO(b2c_cut_move)

/* The sweep's updates, best first: a site takes the first that applies to it by default. */
#define EACH_UPDATE(DO)                                                                                                \
    DO(b2c_conjugate_update)                                                                                           \
    DO(b2c_normal_update)                                                                                              \
    DO(b2c_dirichlet_update)                                                                                           \
    DO(b2c_wishart_update)                                                                                             \
    DO(b2c_enumeration_update)                                                                                         \
    DO(b2c_rejection_update)                                                                                           \
    DO(b2c_metropolis_update)                                                                                          \
    DO(b2c_slice_update)                                                                                               \
    DO(b2c_pairs_update)

#define DECLARE_MOVE(name) extern const b2c_move_type name;
#define DECLARE_UPDATE(name) extern const b2c_update name;
#define ADDRESS(name) &name,

EACH_MOVE(DECLARE_MOVE)
EACH_UPDATE(DECLARE_UPDATE)
const b2c_move_type *const b2c_move_types[] = {EACH_MOVE(ADDRESS) NULL};
const b2c_update *const b2c_updates[] = {EACH_UPDATE(ADDRESS) NULL};
