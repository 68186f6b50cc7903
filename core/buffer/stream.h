/* Streams as timelines. Each submission takes the next sequence number, and costs no driver call:
 * an event is recorded only when someone has to wait, or around work that is long. Thread-safe. */
#ifndef ND_BUFFER_STREAM_H
#define ND_BUFFER_STREAM_H

#include "stream_state.h"

/* The stream lasts until nd_streams_destroy. One for capture is never given work to run. */
nd_status nd_stream_create(nd_engine *engine, int device, bool for_capture, nd_stream **created);
void nd_streams_destroy(nd_engine *engine);

/* A timeline for the host's own stream, which only one thread at a time may take and give back. */
nd_status nd_stream_adopt(nd_engine *engine, int device, void *native, nd_stream **created);
void nd_stream_take_lent(nd_stream *stream);
void nd_stream_give_back(nd_stream *stream);

/* The device's upload stream, or for any other lane its download stream; made at first use. */
nd_status nd_lane_stream(nd_engine *engine, int device, nd_lane lane, nd_stream **stream);

/* Call after giving work to the native stream; returns the fence that follows it. */
nd_fence nd_stream_advance(nd_stream *stream);

/* Records an event now, so that a later wait for the work so far does not cover more. */
nd_status nd_stream_mark(nd_stream *stream);

/* Orders the stream's later work after the fence, without blocking the host. */
nd_status nd_stream_follow(nd_stream *stream, nd_fence fence);

/* Orders later work on one native stream of `device` after the work so far on another. */
nd_status nd_native_follow(nd_engine *engine, int device, void *follower, void *leader);

nd_status nd_native_is_captured(nd_engine *engine, int device, void *stream, bool *captured);

/* Fails if the host is capturing its stream, which work or events from ndrt would spoil. */
nd_status nd_native_refuse_capture(nd_engine *engine, int device, void *stream);

/* Waits for a native stream without an event, for when events have failed. */
void nd_native_drain(nd_engine *engine, void *stream);

/* Submits a copy through the memory handler; it is up to the caller to advance. */
nd_status nd_stream_copy(nd_stream *stream, const nd_copy_call *copy);

nd_status nd_fence_wait(nd_fence fence);
nd_status nd_fence_poll(nd_fence fence, bool *passed);

/* Brings every timeline up to date: without blocking, or by waiting for all submitted work. */
nd_status nd_streams_poll(nd_engine *engine);
nd_status nd_streams_wait(nd_engine *engine);

#endif
