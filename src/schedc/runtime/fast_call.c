/* The checked call: a Python built-in that tests arrays and runs a kernel.
 *
 * It accepts the common valid calls and hands every other one, valid or not, to a Python function.
 * So it may be stricter than signature.py but never laxer, and it makes no messages.
 *
 * It needs no Python or NumPy headers. Functions of Python's stable ABI arrive in a table, and
 * in_process.py confirms the layouts below against live objects before it uses any of this.
 */
#include <stdint.h>
#include <string.h>

enum { MAX_PARAMS = 64, MAX_WORDS = 512, MAX_RANK = 16 };

typedef struct object {
  char counts[OBJECT_SIZE - sizeof(void *)];
  struct object *type;
} object;

typedef struct {
  object head;
  char *data;
  int rank;
  const intptr_t *shape, *strides;
  object *base, *dtype;
  int flags;
} array;

enum { DENSE = 0x1, ALIGNED = 0x100, WRITABLE = 0x400 };
/* NumPy marks broadcast results as writable for now, with a warning for whoever writes. */
#define WARNS_ON_WRITE 0x80000000u

typedef struct { /* DLPack's DLTensor */
  char *data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

/* What is known of PyTorch, once a call has met a tensor. */
static struct torch {
  object *tensor_type, *parameter_type, *is_grad_enabled, *is_neg, *empty_like, *recorders;
  int (*describe)(object *, tensor *); /* from DLPack's C exchange table, if it has one */
} torch;

static struct python {
  void (*Py_IncRef)(object *);
  void (*Py_DecRef)(object *);
  intptr_t (*PyTuple_Size)(object *);
  object *(*PyTuple_GetItem)(object *, intptr_t);
  object *(*PyTuple_New)(intptr_t);
  int (*PyTuple_SetItem)(object *, intptr_t, object *);
  object *(*PyLong_FromLongLong)(long long);
  int (*PyType_IsSubtype)(object *, object *);
  int (*PyDict_Next)(object *, intptr_t *, object **, object **);
  int (*PyUnicode_Compare)(object *, object *);
  long long (*PyLong_AsLongLongAndOverflow)(object *, int *);
  double (*PyFloat_AsDouble)(object *);
  void *(*PyCapsule_GetPointer)(object *, const char *);
  int (*PyObject_RichCompareBool)(object *, object *, int);
  object *(*PyObject_Call)(object *, object *, object *);
  object *(*PyObject_CallFunctionObjArgs)(object *, ...);
  object *(*PyCFunction_NewEx)(const void *, object *, object *);
  object *(*PyObject_GetAttr)(object *, object *);
  object *(*PyErr_Occurred)(void);
  int (*PyErr_ExceptionMatches)(object *);
  void (*PyErr_Clear)(void);
  void *(*PyEval_SaveThread)(void);
  void (*PyEval_RestoreThread)(void *);
  object *none, *true_, *false_, *int_type, *float_type, *str_type, *array_type, *exception_type;
  object *requires_grad; /* the name of that attribute */
  object *adapt; /* gives any other value as an array, or None */
  object *note_write; /* tells the owner of such a value that it was written */
  object *dense_copy; /* of an array, or of a value that adapts to one */
  object *new_array; /* (shape, dtype) */
  object *tensor_maker; /* for a dtype, a function of a shape and strides */
} py;

enum kind { INDEX = -2, BOOL, SIGNED, UNSIGNED, FLOAT, BFLOAT = 4 }; /* for data, DLPack's type code */

typedef struct {
  object *name, *dtype;
  int64_t kind, width, rank, is_window, is_written;
  int64_t word; /* where its value, or its address, strides and shape, go */
} param;

typedef struct {
  /* Fills in the sizes and shapes whose bit in `given` is clear, and tests the rest. */
  int (*check)(int64_t *words, uint64_t given);
  int (*run)(int64_t *words); /* 1 if an allocation failed */
  object *slow_call, *out_of_memory; /* the second only raises */
  uint64_t brief_up_to; /* with no index beyond this, the work is too short to release the GIL */
  int64_t config_words; /* these come first, and start as zero */
  int64_t count;
  const param *params;
} kernel;

typedef union { float f32; double f64; int8_t i8; int16_t i16; int32_t i32; int64_t i64; } scalar;

typedef struct {
  object *values[MAX_PARAMS];
  object *held[3 * MAX_PARAMS]; /* what the call made, and drops at its end */
  int held_count, has_failed;
  uint64_t given, zeroed; /* a bit for each parameter */
  struct { uintptr_t start, end; } spans[MAX_PARAMS];
  scalar scalars[MAX_PARAMS];
  int64_t words[MAX_WORDS];
} call;

/* Room for an array's description that no NumPy object holds. */
typedef struct { array array; intptr_t shape[MAX_RANK], strides[MAX_RANK]; } view;

static object *hold(call *c, object *made) { return made ? c->held[c->held_count++] = made : 0; }

static void drop_held(call *c) {
  while (c->held_count) py.Py_DecRef(c->held[--c->held_count]);
}

static int position_of(const kernel *k, object *keyword) {
  for (int i = 0; i < k->count; i++)
    if (k->params[i].name == keyword) return i;
  for (int i = 0; i < k->count && keyword->type == py.str_type; i++)
    if (py.PyUnicode_Compare(k->params[i].name, keyword) == 0) return i;
  return -1;
}

/* `order` gives the parameter for each of `count` positions. Without it, they are in order. */
static int collect(const kernel *k, const int64_t *order, int64_t count, call *c, object *args,
                   object *kwargs) {
  intptr_t positional = py.PyTuple_Size(args), cursor = 0;
  object *keyword, *value;
  if (positional > count) return 0;
  c->given = c->zeroed = 0;
  for (int at = 0; at < positional; at++) {
    int i = order ? order[at] : at;
    c->values[i] = py.PyTuple_GetItem(args, at);
    c->given |= (uint64_t)1 << i;
  }
  while (kwargs && py.PyDict_Next(kwargs, &cursor, &keyword, &value)) {
    int i = position_of(k, keyword);
    if (i < 0 || c->given >> i & 1) return 0;
    c->values[i] = value;
    c->given |= (uint64_t)1 << i;
  }
  return 1;
}

static int take_integer(object *value, int64_t *result) {
  int overflow;
  if (value->type != py.int_type) return 0;
  *result = py.PyLong_AsLongLongAndOverflow(value, &overflow);
  return !overflow;
}

static int take_control(const param *p, object *value, int64_t *word) {
  if (p->kind != BOOL) return take_integer(value, word);
  *word = value == py.true_;
  return *word || value == py.false_;
}

/* Rounds to a 16-bit float with `fraction` bits, unless it may overflow or be subnormal. */
static int take_half(double value, int fraction, int16_t *result) {
  uint64_t bits, bias = (1 << (14 - fraction)) - 1, shift = 52 - fraction;
  memcpy(&bits, &value, sizeof bits);
  uint64_t size = value ? (bits << 1 >> 1) - ((1023 - bias) << 52) : 0;
  if (value && (size >> 52) - 1 >= 2 * bias - 1) return 0;
  size += ((uint64_t)1 << (shift - 1)) - 1 + (size >> shift & 1);
  *result = (int16_t)(bits >> 63 << 15 | size >> shift);
  return 1;
}

static int is_number(object *value) {
  return value->type == py.float_type || value->type == py.int_type;
}

/* A Python number for a scalar that is only read. */
static int take_number(const param *p, call *c, int i) {
  object *value = c->values[i];
  int64_t n = 0, bits = 8 * p->width;
  if (p->rank || p->is_written) return 0;
  if (p->kind == FLOAT && bits >= 32) {
    int is_float = value->type == py.float_type;
    if (!is_float && !take_integer(value, &n)) return 0;
    if (bits == 32) c->scalars[i].f32 = is_float ? (float)py.PyFloat_AsDouble(value) : (float)n;
    else c->scalars[i].f64 = is_float ? py.PyFloat_AsDouble(value) : (double)n;
  } else if ((p->kind == FLOAT || p->kind == BFLOAT) && value->type == py.float_type) {
    int fraction = p->kind == FLOAT ? 10 : 7;
    if (!take_half(py.PyFloat_AsDouble(value), fraction, &c->scalars[i].i16)) return 0;
  } else {
    if (p->kind >= FLOAT || !take_integer(value, &n)) return 0;
    int64_t excess = p->kind == SIGNED ? (n < 0 ? ~n : n) >> (bits - 1) : n >> (bits - 1) >> 1;
    if (excess) return 0;
    if (bits == 8) c->scalars[i].i8 = (int8_t)n;
    else if (bits == 16) c->scalars[i].i16 = (int16_t)n;
    else if (bits == 32) c->scalars[i].i32 = (int32_t)n;
    else c->scalars[i].i64 = n;
  }
  c->words[p->word] = (intptr_t)&c->scalars[i];
  c->spans[i].start = c->spans[i].end = 0;
  return 1;
}

static uint64_t magnitude(int64_t n) { return n < 0 ? -(uint64_t)n : (uint64_t)n; }

/* Whether each dimension steps over all the dimensions that have shorter strides. */
static int elements_are_distinct(const array *a, int64_t width) {
  for (int d = 0; d < a->rank; d++) {
    uint64_t covered = width, step = magnitude(a->strides[d]);
    for (int e = 0; e < a->rank; e++)
      if (e != d && magnitude(a->strides[e]) <= step)
        covered += magnitude(a->strides[e]) * (a->shape[e] - 1);
    if (a->shape[d] > 1 && step < covered) return 0;
  }
  return 1;
}

static int take_array(const param *p, call *c, int i, const array *a) {
  int needed = ALIGNED | (p->is_window ? 0 : DENSE) | (p->is_written ? WRITABLE : 0);
  int is_scalar_in_a_list = p->rank == 0 && a->rank == 1 && a->shape[0] == 1;
  if ((a->flags & needed) != needed || (a->rank != p->rank && !is_scalar_in_a_list)) return 0;
  if (p->is_written && (a->flags & WARNS_ON_WRITE)) return 0;
  if (p->is_written && !(a->flags & DENSE) && !elements_are_distinct(a, p->width)) return 0;

  int64_t *strides = c->words + p->word + 1, *shape = strides + p->rank;
  uint64_t dense_stride = 1;
  uintptr_t start = (uintptr_t)a->data, end = start + p->width;
  int log_width = __builtin_ctzll(p->width);
  for (int d = p->rank - 1; d >= 0; d--) {
    if (a->shape[d] < 1) return 0; /* so a kernel's check may always read an element 0 */
    shape[d] = a->shape[d];
    strides[d] = p->is_window ? a->strides[d] >> log_width : (int64_t)dense_stride;
    dense_stride *= shape[d];
    *(a->strides[d] < 0 ? &start : &end) += (uintptr_t)a->strides[d] * (shape[d] - 1);
  }
  c->words[p->word] = (intptr_t)a->data;
  c->spans[i].start = start;
  c->spans[i].end = end;
  return 1;
}

static int is_false(object *answer) {
  if (answer) py.Py_DecRef(answer);
  return answer == py.false_;
}

/* Whether its memory holds its values, and autograd has no interest in their use. */
static int is_plain(object *tensor) {
  return (is_false(py.PyObject_GetAttr(tensor, py.requires_grad)) ||
          is_false(py.PyObject_CallFunctionObjArgs(torch.is_grad_enabled, (object *)0))) &&
         is_false(py.PyObject_CallFunctionObjArgs(torch.is_neg, tensor, (object *)0));
}

/* A plain CPU tensor, as the array that `tensor.numpy()` would take five times as long to make.
 * Its dtype is the parameter's, or None. */
static const array *view_tensor(const param *p, object *value, view *v) {
  tensor t;
  if (!torch.describe || torch.describe(value, &t)) return 0;
  if (t.device_type != 1 /* the CPU */ || !t.data || t.rank > MAX_RANK || (t.rank && !t.strides))
    return 0;
  int is_alike = t.code == p->kind && t.lanes == 1 && t.bits == 8 * p->width;
  array *a = &v->array;
  *a = (array){.data = t.data + t.byte_offset, .rank = t.rank, .shape = v->shape,
               .strides = v->strides, .dtype = is_alike ? p->dtype : py.none,
               .flags = DENSE | WRITABLE};
  if (((uintptr_t)a->data & (p->width - 1)) == 0) a->flags |= ALIGNED;
  uint64_t dense_stride = 1;
  for (int d = t.rank - 1; d >= 0; dense_stride *= t.shape[d--]) {
    v->shape[d] = t.shape[d];
    v->strides[d] = t.strides[d] * p->width;
    if (t.shape[d] > 1 && (uint64_t)t.strides[d] != dense_stride) a->flags &= ~DENSE;
  }
  return a;
}

static const array *view_if_plain(const param *p, object *value, view *v) {
  int is_tensor = value->type == torch.tensor_type || value->type == torch.parameter_type;
  return is_tensor && is_plain(value) ? view_tensor(p, value, v) : 0;
}

/* The value as an array, if it is one of the parameter's element type. */
static const array *view_of(const param *p, call *c, object *value, view *v) {
  const array *a = value->type == py.array_type ? (const array *)value : view_if_plain(p, value, v);
  if (!a) {
    py.PyErr_Clear();
    a = (const array *)hold(c, py.PyObject_CallFunctionObjArgs(py.adapt, value, (object *)0));
    if (!a || a->head.type != py.array_type) return 0;
  }
  if (a->dtype == p->dtype) return a;
  if (a->dtype == py.none) return 0;
  return py.PyObject_RichCompareBool(a->dtype, p->dtype, 2 /* == */) == 1 ? a : 0;
}

static int take_buffer(const param *p, call *c, int i) {
  if (is_number(c->values[i])) return take_number(p, c, i);
  view v;
  const array *a = view_of(p, c, c->values[i], &v);
  return a && take_array(p, c, i, a);
}

static int take_arguments(const kernel *k, call *c) {
  for (int i = 0; i < k->count; i++) {
    const param *p = &k->params[i];
    int given = c->given >> i & 1;
    if (p->kind > BOOL ? !given || !take_buffer(p, c, i)
                       : given && !take_control(p, c->values[i], &c->words[p->word]))
      return 0;
  }
  return 1;
}

static int outputs_stand_apart(const kernel *k, const call *c) {
  for (int i = 0; i < k->count; i++)
    for (int j = 0; k->params[i].is_written && j < k->count; j++)
      if (j != i && k->params[j].kind > BOOL && c->spans[i].start < c->spans[j].end &&
          c->spans[j].start < c->spans[i].end)
        return 0;
  return 1;
}

static int is_brief(const kernel *k, const call *c) {
  for (int i = 0; i < k->count; i++)
    if (k->params[i].kind == INDEX && magnitude(c->words[k->params[i].word]) > k->brief_up_to)
      return 0;
  return 1;
}

static int check_and_run(const kernel *k, call *c) {
  memset(c->words, 0, k->config_words * sizeof(int64_t));
  /* A kernel that is never brief may have index arrays, whose check is long work too. */
  void *thread = k->brief_up_to ? 0 : py.PyEval_SaveThread();
  int is_valid = k->check(c->words, c->given);
  if (is_valid) {
    if (!thread && !is_brief(k, c)) thread = py.PyEval_SaveThread();
    for (uint64_t rest = c->zeroed; rest; rest &= rest - 1) {
      int i = __builtin_ctzll(rest);
      memset((void *)c->spans[i].start, 0, c->spans[i].end - c->spans[i].start);
    }
    c->has_failed = k->run(c->words);
  }
  if (thread) py.PyEval_RestoreThread(thread);
  return is_valid;
}

/* After a run: gives 0 with an exception set, or 1. `seen` has the parameters that were passed. */
static int conclude(const kernel *k, const call *c, uint64_t seen) {
  for (int i = 0; i < k->count; i++) {
    if (!k->params[i].is_written || !(seen >> i & 1) || c->values[i]->type == py.array_type)
      continue;
    object *answer = py.PyObject_CallFunctionObjArgs(py.note_write, c->values[i], (object *)0);
    if (!answer) return 0;
    py.Py_DecRef(answer);
  }
  return !c->has_failed || py.PyObject_CallFunctionObjArgs(k->out_of_memory, (object *)0);
}

static int is_interrupted(void) {
  if (py.PyErr_Occurred() && !py.PyErr_ExceptionMatches(py.exception_type)) return 1; /* Ctrl-C */
  py.PyErr_Clear();
  return 0;
}

/* `self` is a tuple: a capsule that points to a description, then all that must outlive it. */
static const void *described_by(object *self) {
  return py.PyCapsule_GetPointer(py.PyTuple_GetItem(self, 0), 0);
}

static object *checked_call(object *self, object *args, object *kwargs) {
  const kernel *k = described_by(self);
  call c;
  c.held_count = 0;
  int is_valid = collect(k, 0, k->count, &c, args, kwargs) && take_arguments(k, &c) &&
                 outputs_stand_apart(k, &c) && check_and_run(k, &c);
  drop_held(&c);
  if (!is_valid) return is_interrupted() ? 0 : py.PyObject_Call(k->slow_call, args, kwargs);
  if (!conclude(k, &c, c.given)) return 0;
  py.Py_IncRef(py.none);
  return py.none;
}

void schedc_start(const struct python *table) { py = *table; }

void schedc_learn_tensors(const struct torch *table) { torch = *table; }

typedef struct { const char *name; void *function; int flags; const char *doc; } method;
enum { TAKES_KEYWORDS = 3 }; /* METH_VARARGS | METH_KEYWORDS */

object *schedc_kernel(object *self) {
  static const method kernel_method = {"kernel", (void *)checked_call, TAKES_KEYWORDS, 0};
  return py.PyCFunction_NewEx(&kernel_method, self, 0);
}

/* What this file reads from a two-dimensional array, for comparison with what NumPy says. */
void schedc_probe(const array *a, const intptr_t *expected, intptr_t *seen) {
  seen[0] = (intptr_t)a->head.type;
  seen[1] = (intptr_t)a->data;
  seen[2] = a->rank;
  seen[3] = (intptr_t)a->dtype;
  seen[4] = a->flags & (DENSE | ALIGNED | WRITABLE);
  /* Pointers are followed only once the fields on both sides of them have proved right. */
  if (memcmp(seen, expected, 5 * sizeof *seen)) return;
  memcpy(seen + 5, a->shape, 2 * sizeof *seen);
  memcpy(seen + 7, a->strides, 2 * sizeof *seen);
}
