/* Defines a C struct and the table that describes it at once, much as Thrift's own language does:
 *
 *     HR_THRIFT_MESSAGE(order, (1, id, REQUIRED, I64), (3, lines, LIST, STRUCT, order_line));
 *
 * gives the type `order` and `order_layout`. A message has at most eight fields here. */
#pragma once

#include "base/thrift.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define HR_THRIFT_MESSAGE(name, ...)                                                             \
    typedef struct name {                                                                        \
        HR_IDL_EACH(HR_IDL_MEMBER, name, __VA_ARGS__)                                            \
    } name;                                                                                      \
    static const hr_thrift_field name##_fields[] = {HR_IDL_EACH(HR_IDL_ROW, name, __VA_ARGS__)}; \
    G_GNUC_UNUSED static const hr_thrift_struct name##_layout = HR_THRIFT_TABLE(name, name##_fields)

/* For each type: what holds it, what holds it when it is optional, and its layout. */
#define HR_IDL_BOOL() int64_t, hr_thrift_optional, NULL
#define HR_IDL_I8 HR_IDL_BOOL
#define HR_IDL_I16 HR_IDL_BOOL
#define HR_IDL_I32 HR_IDL_BOOL
#define HR_IDL_I64 HR_IDL_BOOL
#define HR_IDL_DOUBLE() double, hr_thrift_optional, NULL
#define HR_IDL_BINARY() hr_bytes, hr_bytes, NULL
#define HR_IDL_RAW HR_IDL_BINARY
#define HR_IDL_STRUCT(name) name, const name *, &name##_layout

#define HR_IDL_REQUIRED(plain, optional, layout) plain
#define HR_IDL_OPTIONAL(plain, optional, layout) optional
#define HR_IDL_LIST(plain, optional, layout) HR_THRIFT_LIST_OF(plain)
#define HR_IDL_MAP HR_IDL_LIST
#define HR_IDL_LAYOUT(plain, optional, layout) layout

#define HR_IDL_PICK(macro, ...) macro(__VA_ARGS__)
#define HR_IDL_MEMBER(owner, id, member, arity, type, ...) \
    HR_IDL_PICK(HR_IDL_##arity, HR_IDL_##type(__VA_ARGS__)) member;
#define HR_IDL_ROW(owner, id, member, arity, type, ...) \
    HR_THRIFT_FIELD(id, owner, member, arity, type,     \
                    HR_IDL_PICK(HR_IDL_LAYOUT, HR_IDL_##type(__VA_ARGS__))),

#define HR_IDL_OPEN(...) __VA_ARGS__
#define HR_IDL_CALL(macro, ...) macro(__VA_ARGS__)
#define HR_IDL_1(macro, owner, field) HR_IDL_CALL(macro, owner, HR_IDL_OPEN field)
#define HR_IDL_2(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_1(m, owner, __VA_ARGS__)
#define HR_IDL_3(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_2(m, owner, __VA_ARGS__)
#define HR_IDL_4(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_3(m, owner, __VA_ARGS__)
#define HR_IDL_5(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_4(m, owner, __VA_ARGS__)
#define HR_IDL_6(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_5(m, owner, __VA_ARGS__)
#define HR_IDL_7(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_6(m, owner, __VA_ARGS__)
#define HR_IDL_8(m, owner, field, ...) HR_IDL_1(m, owner, field) HR_IDL_7(m, owner, __VA_ARGS__)
#define HR_IDL_COUNT(a, b, c, d, e, f, g, h, count, ...) HR_IDL_##count
#define HR_IDL_EACH(macro, owner, ...) \
    HR_IDL_COUNT(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1)(macro, owner, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

/* An entry of a map<string, string>. */
HR_THRIFT_MESSAGE(hr_thrift_pair, (1, key, REQUIRED, BINARY), (2, value, REQUIRED, BINARY));
