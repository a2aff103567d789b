/* SPDX-License-Identifier: GPL-2.0 */
/* Circular doubly linked lists, with the kernel's interface. */
#ifndef ODESS_LIST_H
#define ODESS_LIST_H

#include "vocabulary.h"

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

static inline void odess_list_join(struct list_head *left, struct list_head *right)
{
	left->next = right;
	right->prev = left;
}

static inline void INIT_LIST_HEAD(struct list_head *list)
{
	odess_list_join(list, list);
}

static inline bool list_empty(const struct list_head *list)
{
	return list->next == list;
}

static inline void list_add(struct list_head *item, struct list_head *list)
{
	odess_list_join(item, list->next);
	odess_list_join(list, item);
}

static inline void list_add_tail(struct list_head *item, struct list_head *list)
{
	list_add(item, list->prev);
}

static inline void list_del_init(struct list_head *item)
{
	odess_list_join(item->prev, item->next);
	INIT_LIST_HEAD(item);
}

static inline void list_move(struct list_head *item, struct list_head *list)
{
	list_del_init(item);
	list_add(item, list);
}

static inline void list_move_tail(struct list_head *item, struct list_head *list)
{
	list_del_init(item);
	list_add_tail(item, list);
}

static inline void list_splice_tail_init(struct list_head *from, struct list_head *to)
{
	if (list_empty(from))
		return;
	odess_list_join(to->prev, from->next);
	odess_list_join(from->prev, to);
	INIT_LIST_HEAD(from);
}

#define list_first_entry(list, type, member) container_of((list)->next, type, member)

/* The walk is over links, as the head is no entry and UBSan would object to treating it as one. */
#define list_for_each_entry(item, list, member)                                          \
	for (struct list_head *link_ = (list)->next;                                     \
	     link_ != (list) && ((item) = container_of(link_, typeof(*(item)), member)); \
	     link_ = link_->next)

#define list_for_each_entry_safe(item, spare, list, member)                              \
	for (struct list_head *link_ = (list)->next, *next_ = link_->next;               \
	     link_ != (list) &&                                                          \
	     ((spare) = container_of(link_, typeof(*(item)), member), (item) = (spare)); \
	     link_ = next_, next_ = link_->next)

#endif
