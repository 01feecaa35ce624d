"""Each of Exo's modules exists, and `import *` gives the names that it gives there."""

from importlib import import_module

import pytest

TOP = """proc instr config Procedure Config Memory Extern DRAM ExoType SchedulingError
    ParseFragmentError compile_procs compile_procs_to_strings stdlib """
PRIMITIVES = """divide_loop divide_with_recompute mult_loops cut_loop join_loops shift_loop
    reorder_loops unroll_loop fission autofission fuse add_loop remove_loop parallelize_loop
    lift_scope specialize eliminate_dead_code add_unsafe_guard reorder_stmts insert_pass delete_pass
    merge_writes split_write fold_into_reduce inline_assign lift_reduce_constant commute_expr
    left_reassociate_expr rewrite_expr bind_expr stage_mem expand_dim resize_dim divide_dim mult_dim
    rearrange_dim unroll_buffer lift_alloc sink_alloc autolift_alloc delete_buffer reuse_buffer
    set_precision set_memory set_window replace inline inline_window extract_subproc call_eqv
    insert_noop_call bind_config write_config delete_config rename make_instr simplify
    FormattedExprStr """
CURSORS = """Cursor InvalidCursor StmtCursorPrototype StmtCursor BlockCursor GapCursor ForCursor
    IfCursor AssignCursor ReduceCursor AllocCursor CallCursor WindowStmtCursor AssignConfigCursor
    PassCursor ExprCursorPrototype ExprCursor ReadCursor LiteralCursor BinaryOpCursor
    UnaryMinusCursor ExternFunctionCursor WindowExprCursor StrideExprCursor ReadConfigCursor
    ArgCursor ExprListCursor InvalidCursorError """
SCHEDULING = f"""{PRIMITIVES} {CURSORS} Procedure SchedulingError MemoryError repeat sched_seq
    loop_hack replace_all replace_once call_site_mem_aware_replace lift_if check_call_mem_types
    is_atomic_scheduling_op sched_op ProcA BoolA BlockCursorA ArgOrAllocCursorA """
MEMORIES = """Memory DRAM StaticMemory MemGenError generate_offset DRAM_STATIC DRAM_STACK MDRAM AVX2
    AVX512 """
SYNTAX = f"size f32 stride par {' '.join('DEFGHIJKLMNOPQRSTUVWXYZabcdefghlmnopqrstuvwxyz')} "
X86 = "instr DRAM AVX2 AVX512 relu select mm256_loadu_ps mm512_mask_set1_ps prefetch "
NEON = "instr DRAM Neon neon_vld_4xf32 neon_vfmla2_4xf32_4xf32 "
INSPECTION = f"""{TOP} {CURSORS} {MEMORIES} {SYNTAX} {X86} {NEON} CursorNavigationError get_children
    nlr lrn nrl rln nlr_stmts lrn_stmts get_enclosing_loop get_enclosing_if get_enclosing_stmt
    get_enclosing_scope get_enclosing_loop_by_name get_my_stmt get_top_level_stmt get_parent
    get_parents get_inner_loop get_nth_inner_loop get_index_in_body loop_body_len get_depth get_lca
    get_distance get_bounding_block get_declaration get_symbols get_unique_names are_exprs_equal
    is_stmt is_if is_loop is_assign is_reduce is_write is_access is_copy is_add is_sub is_mul is_div
    is_mod is_unary_minus is_select is_relu is_sin is_start_of_body is_end_of_body
    is_loop_bounds_const is_single_stmt_loop is_binop is_literal is_read is_builtin check_is_loop
    match_parent expr_to_string get_observed_stmts """
WRAPPERS = f"{SCHEDULING} {INSPECTION} divide_loop_ fission_ cut_loop_ stage_mem_ specialize_ "
HIGHER_ORDER = "attempt repeate apply predicate make_pass lift_rc "
LIBRARY = f"""{WRAPPERS} {HIGHER_ORDER} vectorize vectorize_predicate_tail stage_compute fma_rule
    abs_rule tile_loops tile_loops_bottom_up interleave_loop unroll_and_jam unroll_and_jam_parent
    interleave_outer_loop_with_inner_loop auto_stage_mem parallelize_reduction
    parallelize_all_reductions hoist_stmt hoist_from_loop jam_stmt parallelize_and_lift_alloc
    parallelize_allocs fission_into_singles bind_and_set_expr stage_expr_into_memory
    ordered_stage_expr replace_all_stmts checked_replace check_call_site cse dealias unfold_reduce
    dce inline_copies dealiasing_pass unroll_loops unroll_buffers cleanup divide_loop_recursive
    binary_specialize round_loop cut_loop_and_unroll bound_loop_by_if undo_divide_and_guard_loop
    reorder_stmt_forward reorder_stmt_backwards"""
HALIDE = """tile split compute_at store_at compute_and_store_at halide_tile halide_split
    halide_parallel halide_compute_at halide_store_at halide_compute_and_store_at_same
    halide_compute_and_store_at halide_fully_inline"""

MODULES = {
    "": TOP,
    ".API_scheduling": PRIMITIVES,
    ".API_cursors": CURSORS,
    ".API_types": "ExoType",
    ".stdlib.scheduling": SCHEDULING,
    ".stdlib.inspection": INSPECTION,
    ".stdlib.rc_wrappers": WRAPPERS,
    ".stdlib.stdlib": LIBRARY,
    ".stdlib.higher_order": HIGHER_ORDER,
    ".stdlib.halide_scheduling_ops": HALIDE,
    ".stdlib.range_analysis": "infer_range bounds_inference IndexRange",
    ".stdlib.analysis": "get_observed_stmts check_call_mem_types",
    ".libs.memories": MEMORIES,
    ".libs.externs": "Extern sin relu select expf fmaxf sigmoid sqrt",
    ".platforms.x86": X86,
    ".platforms.neon": NEON,
    ".platforms.rvv": "instr DRAM RVV rvv_vld_4xf32 rvv_vfmacc_1xf32_4xf32",
    ".platforms.sve_vla": "svmla_n_f32_x_vla",
    ".platforms.sve_vls": "SVE_VLS",
    ".frontend.syntax": SYNTAX,
    ".frontend.pyparser": "ParseError",
    ".core.memory": "MemGenError Memory DRAM StaticMemory",
    ".core.extern": "Extern Extern_Typecheck_Error",
    ".main": "main load_user_code get_procs_from_module exocc",
}


def star(path):
    names = {}
    exec(f"from schedc{path} import *", names)
    del names["__builtins__"]
    return names


@pytest.mark.parametrize("path", MODULES)
def test_names(path):
    assert set(MODULES[path].split()) - set(star(path)) == set()


@pytest.mark.parametrize("path", [".stdlib.higher_order", ".stdlib.halide_scheduling_ops"])
def test_modules_that_give_only_their_own(path):
    assert set(star(path)) == set(MODULES[path].split())


def test_names_that_star_does_not_give():
    extern = import_module("schedc.core.extern")
    assert extern._EErr is extern.Extern_Typecheck_Error
    assert import_module("schedc").__version__[0].isdigit()


def test_a_name_means_one_thing_in_every_module():
    meanings = {}
    for path in MODULES:
        for name, value in star(path).items():
            assert meanings.setdefault(name, value) is value, f"{name} in schedc{path}"
