-- 3:ae73aa8ece244464a2beffe9148559f1aab38d02aa5bab8c35f3f49dc48f0452
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE TYPE public.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);


CREATE FUNCTION public.add_to_backlog() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO backlog VALUES (TG_ARGV[0], NEW.id) ON CONFLICT DO NOTHING;
    RETURN NULL;
END
$$;


CREATE FUNCTION public.hold_fence(thread bigint, job bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM threads WHERE id = thread AND job_id = job FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'job % no longer owns thread %', job, thread USING ERRCODE = 'ER001';
    END IF;
END
$$;


CREATE FUNCTION public.river_job_state_in_bitmask(bitmask bit, state public.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.activity (
    dimension text NOT NULL COLLATE pg_catalog."C",
    grain text NOT NULL COLLATE pg_catalog."C",
    start timestamp with time zone NOT NULL,
    platform text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL,
    errors bigint NOT NULL,
    total_ms double precision NOT NULL,
    cost double precision NOT NULL,
    unpriced bigint NOT NULL
)
WITH (fillfactor='80');


CREATE TABLE public.approvals (
    call_id bigint NOT NULL,
    turn_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


CREATE TABLE public.attachments (
    thread_id bigint NOT NULL,
    seq integer NOT NULL,
    "position" integer NOT NULL,
    name text NOT NULL,
    excerpt text NOT NULL,
    text text NOT NULL,
    tables json,
    image_type text NOT NULL,
    image bytea,
    problem text NOT NULL
);


CREATE TABLE public.backlog (
    kind text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL
);


CREATE TABLE public.call_blocks (
    block bigint NOT NULL,
    earliest timestamp with time zone NOT NULL,
    latest timestamp with time zone NOT NULL
);


CREATE TABLE public.call_index (
    id bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    salt bytea,
    terms bigint[] NOT NULL
);
ALTER TABLE ONLY public.call_index ALTER COLUMN terms SET STATISTICS 0;
ALTER TABLE ONLY public.call_index ALTER COLUMN terms SET STORAGE EXTERNAL;


CREATE TABLE public.chain (
    only_row boolean DEFAULT true NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    fingerprint text DEFAULT ''::text NOT NULL,
    floor_position bigint DEFAULT 0 NOT NULL,
    floor_hash bytea,
    head_position bigint DEFAULT 0 NOT NULL,
    head_hash bytea,
    settled timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    signature bytea,
    CONSTRAINT chain_one_row CHECK (only_row)
);


CREATE TABLE public.collections (
    id integer NOT NULL,
    name text NOT NULL,
    channels text[] NOT NULL,
    counted integer DEFAULT 0 NOT NULL,
    churn integer DEFAULT 0 NOT NULL
);


ALTER TABLE public.collections ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.collections_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.console_attempts (
    source text NOT NULL,
    count integer NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


CREATE TABLE public.console_passes (
    hash bytea NOT NULL,
    kind text NOT NULL,
    platform text NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    direct_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    CONSTRAINT console_passes_kind CHECK ((kind = ANY (ARRAY['link'::text, 'session'::text])))
);


CREATE TABLE public.documents (
    id bigint NOT NULL,
    collection_id integer NOT NULL,
    path text NOT NULL,
    name text NOT NULL,
    digest bytea NOT NULL,
    passages integer NOT NULL,
    added_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.documents ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.documents_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.erasures (
    turn_id bigint NOT NULL,
    signature bytea NOT NULL
);


CREATE TABLE public.events (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    detail text NOT NULL,
    turn_id bigint,
    voucher bytea
);


ALTER TABLE public.events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.feedback (
    turn_id bigint NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    good boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE public.goose_db_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.goose_db_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.goose_db_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.leases (
    name text NOT NULL,
    node text NOT NULL
);


CREATE TABLE public.messages (
    thread_id bigint NOT NULL,
    seq integer NOT NULL,
    message_id text NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    voice text NOT NULL,
    text text NOT NULL,
    stamp text NOT NULL,
    files json,
    rounds json,
    answer text,
    remembered boolean DEFAULT true NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT messages_voice CHECK ((voice = ANY (ARRAY['member'::text, 'self'::text, 'outside'::text])))
);


CREATE TABLE public.model_calls (
    turn_id bigint,
    model text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    duration_ms double precision NOT NULL,
    input_tokens integer NOT NULL,
    cached_tokens integer NOT NULL,
    output_tokens integer NOT NULL,
    cost double precision,
    error text NOT NULL
);


CREATE TABLE public.nodes (
    id text NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE public.notes (
    id bigint NOT NULL,
    platform text NOT NULL,
    workspace text NOT NULL,
    channel text NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    text text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.notes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.notes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.passage_words (
    collection_id integer NOT NULL,
    word text NOT NULL COLLATE pg_catalog."C",
    passages integer NOT NULL
);


CREATE TABLE public.passages (
    document_id bigint NOT NULL,
    "position" integer NOT NULL,
    collection_id integer NOT NULL,
    words tsvector NOT NULL,
    label text NOT NULL,
    text text NOT NULL
)
WITH (toast_tuple_target='8160');


CREATE TABLE public.river_job (
    id bigint NOT NULL,
    state public.river_job_state DEFAULT 'available'::public.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);


CREATE SEQUENCE public.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.river_job_id_seq OWNED BY public.river_job.id;


CREATE UNLOGGED TABLE public.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);


CREATE TABLE public.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);


CREATE TABLE public.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);


CREATE SEQUENCE public.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.river_notification_id_seq OWNED BY public.river_notification.id;


CREATE TABLE public.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);


CREATE TABLE public.schedules (
    id bigint NOT NULL,
    platform text NOT NULL,
    workspace text NOT NULL,
    channel text NOT NULL,
    root text NOT NULL,
    channel_name text NOT NULL,
    direct boolean NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    place json DEFAULT '{}'::json NOT NULL,
    maker json DEFAULT '{}'::json NOT NULL,
    prompt text NOT NULL,
    cron text DEFAULT ''::text NOT NULL,
    time_zone text DEFAULT 'UTC'::text NOT NULL,
    next_run_at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.schedules ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.seals (
    "position" bigint NOT NULL,
    subject bigint NOT NULL,
    sealed_at timestamp with time zone NOT NULL,
    forged boolean NOT NULL,
    kind text NOT NULL,
    content bytea,
    hash bytea NOT NULL,
    signature bytea NOT NULL
);


CREATE TABLE public.settings (
    key text NOT NULL,
    value text NOT NULL
);


CREATE TABLE public.spending (
    day date NOT NULL,
    platform text NOT NULL,
    channel text NOT NULL,
    user_id text NOT NULL,
    tokens bigint NOT NULL,
    cost double precision NOT NULL,
    unpriced bigint NOT NULL
);


CREATE TABLE public.threads (
    id bigint NOT NULL,
    platform text NOT NULL,
    workspace text NOT NULL,
    channel text NOT NULL,
    root text NOT NULL,
    last_seq integer DEFAULT 0 NOT NULL,
    job_id bigint,
    node text DEFAULT ''::text NOT NULL,
    sole_user text,
    reset_seq integer DEFAULT '-1000000'::integer NOT NULL,
    summary_seq integer DEFAULT '-1000000'::integer NOT NULL,
    summary text DEFAULT ''::text NOT NULL,
    summary_outside boolean DEFAULT false NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    began_at timestamp with time zone DEFAULT now() NOT NULL,
    active_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.threads ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.threads_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.tool_calls (
    id bigint NOT NULL,
    turn_id bigint NOT NULL,
    call_key text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    platform text NOT NULL,
    workspace text NOT NULL,
    channel text NOT NULL,
    channel_name text NOT NULL,
    direct boolean NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    model text NOT NULL,
    tool text NOT NULL,
    effect text NOT NULL,
    arguments text NOT NULL,
    result text DEFAULT ''::text NOT NULL,
    status text NOT NULL,
    duration_ms double precision DEFAULT 0 NOT NULL,
    decided_by text DEFAULT ''::text NOT NULL,
    decided_by_name text DEFAULT ''::text NOT NULL,
    decided_at timestamp with time zone,
    finished_at timestamp with time zone,
    voucher bytea,
    CONSTRAINT tool_calls_finished CHECK (((finished_at IS NULL) = (status = ANY (ARRAY['waiting'::text, 'approved'::text, 'running'::text])))),
    CONSTRAINT tool_calls_status CHECK ((status = ANY (ARRAY['waiting'::text, 'approved'::text, 'running'::text, 'ok'::text, 'error'::text, 'invalid'::text, 'refused'::text, 'denied'::text, 'expired'::text, 'interrupted'::text, 'unknown'::text])))
);


ALTER TABLE public.tool_calls ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tool_calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE public.turns (
    id bigint NOT NULL,
    thread_id bigint NOT NULL,
    seq integer NOT NULL,
    message_id text NOT NULL,
    platform text NOT NULL,
    channel text NOT NULL,
    channel_name text NOT NULL,
    user_id text NOT NULL,
    user_name text NOT NULL,
    direct boolean NOT NULL,
    link text NOT NULL,
    queue text NOT NULL,
    state text DEFAULT 'queued'::text NOT NULL,
    outcome text,
    crashes integer DEFAULT 0 NOT NULL,
    stop_asked boolean DEFAULT false NOT NULL,
    envelope json,
    checkpoint json,
    sent text[] DEFAULT '{}'::text[] NOT NULL,
    quoted text[],
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT turns_done_has_outcome CHECK (((state = 'done'::text) = (outcome IS NOT NULL))),
    CONSTRAINT turns_outcome CHECK ((outcome = ANY (ARRAY['answered'::text, 'failed'::text, 'stopped'::text, 'limited'::text, 'undelivered'::text]))),
    CONSTRAINT turns_state CHECK ((state = ANY (ARRAY['queued'::text, 'waiting'::text, 'done'::text])))
);


ALTER TABLE public.turns ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.turns_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


ALTER TABLE ONLY public.river_job ALTER COLUMN id SET DEFAULT nextval('public.river_job_id_seq'::regclass);


ALTER TABLE ONLY public.river_notification ALTER COLUMN id SET DEFAULT nextval('public.river_notification_id_seq'::regclass);


INSERT INTO public.activity VALUES ('tool', 'hour', '2027-01-02 14:00:00+00', '', 'search_docs', '', 1, 0, 2.94, 0, 0);
INSERT INTO public.activity VALUES ('tool', 'hour', '2027-01-02 14:00:00+00', '', 'remember', '', 1, 0, 2.359, 0, 0);
INSERT INTO public.activity VALUES ('tool', 'day', '2027-01-02 00:00:00+00', '', 'remember', '', 1, 0, 2.359, 0, 0);
INSERT INTO public.activity VALUES ('tool', 'day', '2027-01-02 00:00:00+00', '', 'schedule', '', 1, 0, 3.9, 0, 0);
INSERT INTO public.activity VALUES ('tool', 'hour', '2027-01-02 14:00:00+00', '', 'schedule', '', 1, 0, 3.9, 0, 0);
INSERT INTO public.activity VALUES ('tool', 'day', '2027-01-02 00:00:00+00', '', 'search_docs', '', 1, 0, 2.94, 0, 0);
INSERT INTO public.activity VALUES ('channel', 'day', '2027-01-02 00:00:00+00', 'slack', '', '', 7, 0, 24.151, 0, 7);
INSERT INTO public.activity VALUES ('channel', 'day', '2027-01-02 00:00:00+00', 'slack', 'C00000001', 'general', 2, 0, 36.516999999999996, 0, 4);
INSERT INTO public.activity VALUES ('channel', 'hour', '2027-01-02 14:00:00+00', 'slack', '', '', 7, 0, 24.151000000000003, 0, 7);
INSERT INTO public.activity VALUES ('channel', 'hour', '2027-01-02 14:00:00+00', 'slack', 'C00000001', 'general', 2, 0, 36.516999999999996, 0, 4);
INSERT INTO public.activity VALUES ('speed', 'hour', '2027-01-02 14:00:00+00', '', '12', '', 1, 0, 7.724, 0, 1);
INSERT INTO public.activity VALUES ('speed', 'hour', '2027-01-02 14:00:00+00', '', '16', '', 1, 0, 17.187, 0, 2);
INSERT INTO public.activity VALUES ('speed', 'hour', '2027-01-02 14:00:00+00', '', '17', '', 1, 0, 19.33, 0, 2);
INSERT INTO public.activity VALUES ('speed', 'hour', '2027-01-02 14:00:00+00', '', '5', '', 2, 0, 4.526999999999999, 0, 2);
INSERT INTO public.activity VALUES ('speed', 'hour', '2027-01-02 14:00:00+00', '', '6', '', 3, 0, 8.613, 0, 3);
INSERT INTO public.activity VALUES ('speed', 'hour', '2027-01-02 14:00:00+00', '', '7', '', 1, 0, 3.287, 0, 1);


INSERT INTO public.approvals VALUES (4, 10, '2027-01-02 14:18:52.965931+00');


INSERT INTO public.attachments VALUES (1, 2, 0, 'sales.csv', 'region,amount
North,1234
', 'region,amount
North,1234
', '[{"name":"sales.csv","header":["region","amount"],"rows":[["North","1234"]]}]', '', NULL, '');


INSERT INTO public.backlog VALUES ('call', 4);
INSERT INTO public.backlog VALUES ('call', 5);


INSERT INTO public.call_blocks VALUES (0, '2027-01-02 14:08:52.006973+00', '2027-01-02 14:08:52.031547+00');


INSERT INTO public.call_index VALUES (1, '2027-01-02 14:08:52.006973+00', '\xb2184f0972225b1bcad41d1aca6606ae', '{328677119376,260148751882,561584869691,661129479317,948509606576,104721705754,1080712122786,15478446466,412710461491,412710461491,33102133365,105531557392,105531563930,105533931976,117660784491,117797562505,446230734002,509421284947,856341191538}');
INSERT INTO public.call_index VALUES (2, '2027-01-02 14:08:52.01159+00', '\xcf40b070a50ef0e7c94abd2ac00d9cbb', '{328677119376,260148751882,561584869691,661129479317,356975212174,104721705754,1080712122786,15478446466,412710461491,412710461491,33102104749,33102127781,33102133365,33102133805,33102134621,33102135049,89418940084,105530903292,105531563930,105542944661,105542945285,118617902973,445349312749,483917627826,500034552716,507557969406,598297126342,616698721700,736791093399,825022586586,825093382866,826903697188,827146971624,1037712117208}');
INSERT INTO public.call_index VALUES (3, '2027-01-02 14:08:52.031547+00', '\xb6fa4809a3933deb6b12158f095137e6', '{328677119376,260148751882,561584869691,661129479317,703969603007,104721705754,1080712122786,15478446466,412710461491,412710461491,105533931976,105534952006,124998485841,294837420436,352667237420,549218435086,652074132044,881559411189}');


INSERT INTO public.chain VALUES (true, 3, '1ff41045772543b3', 0, NULL, 3, '\xae73aa8ece244464a2beffe9148559f1aab38d02aa5bab8c35f3f49dc48f0452', '2027-01-02 14:08:51.956603+00', '\x446740ceddce45ce0e23a899edcd6217870383fa26d735f2fbd13e77d8fd4b90');


INSERT INTO public.collections OVERRIDING SYSTEM VALUE VALUES (1, 'default', '{}', 1, 0);


INSERT INTO public.documents OVERRIDING SYSTEM VALUE VALUES (1, 1, '/srv/handbook/leave.md', 'handbook/leave.md', '\x14d05890c942dc8f55d179717d08d643ce6515dcb9750720f743a292dbdf8f3e', 1, '2027-01-02 14:08:51.883776+00');


INSERT INTO public.goose_db_version VALUES (1, 0, true, '2027-01-02 14:08:51.800282');
INSERT INTO public.goose_db_version VALUES (2, 1, true, '2027-01-02 14:08:51.803952');
INSERT INTO public.goose_db_version VALUES (3, 2, true, '2027-01-02 14:08:51.850577');
INSERT INTO public.goose_db_version VALUES (4, 3, true, '2027-01-02 14:08:51.850879');
INSERT INTO public.goose_db_version VALUES (5, 4, true, '2027-01-02 14:08:51.854329');
INSERT INTO public.goose_db_version VALUES (6, 5, true, '2027-01-02 14:08:51.861436');


INSERT INTO public.messages VALUES (1, 1, '1798898931.993434', 'U00000002', 'Ana', 'member', 'Keep
call remember {"text": "Standup is at nine"}
call schedule {"prompt": "Stretch", "cron": "0 8 * * *"}', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"calls":[{"id":"call_1","name":"remember","arguments":"{\"text\": \"Standup is at nine\"}","result":"Saved as note 1."},{"id":"call_2","name":"schedule","arguments":"{\"prompt\": \"Stretch\", \"cron\": \"0 8 * * *\"}","result":"Schedule 1 runs at `0 8 * * *`, next on Sun 3 Jan 2027 at 08:00, then Mon 4 Jan 2027 at 08:00, then Tue 5 Jan 2027 at 08:00 (Europe/Oslo)."}]},{"text":"Re: Keep"}]', 'Re: Keep', true, '2027-01-02 14:08:51.999957+00');
INSERT INTO public.messages VALUES (1, 2, '1798898932.017365', 'U00000002', 'Ana', 'member', 'Leave
call search_docs {"query": "parental leave"}', 'Sat 2027-01-02 15:08 Europe/Oslo', '{"id":"1798898932.017365","thread":{"platform":"slack","workspace":"T0HOME","channel":"C00000001","root":"1798898931.993434"},"channel":{"name":"general"},"author":{"id":"U00000002","name":"Ana","time_zone":"Europe/Oslo"},"audience":"bot","text":"","attachments":[{"name":"sales.csv","media_type":"text/csv","size":25,"ref":"F00000013"}],"time":"2027-01-02T14:08:52.017365Z","link":"https://home.slack.example/archives/C00000001/p1798898932017365?thread_ts=1798898931.993434\u0026cid=C00000001"}', '[{"calls":[{"id":"call_3","name":"search_docs","arguments":"{\"query\": \"parental leave\"}","result":"**handbook/leave.md**\nParental leave is markdocs weeks.","outside":true}]},{"text":"Re: Leave"}]', 'Re: Leave

Sources: handbook/leave.md', true, '2027-01-02 14:08:52.01937+00');
INSERT INTO public.messages VALUES (4, 1, '1798898932.036382', 'U00000002', 'Ana', 'member', 'Note
fact-old', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Note"}]', 'Re: Note', true, '2027-01-02 14:08:52.036795+00');
INSERT INTO public.messages VALUES (4, 2, '1798898932.038933', 'U00000002', 'Ana', 'member', 'Filler
and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Filler"}]', 'Re: Filler', true, '2027-01-02 14:08:52.040455+00');
INSERT INTO public.messages VALUES (4, 3, '1798898932.067547', 'U00000002', 'Ana', 'member', 'Filler
and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Filler"}]', 'Re: Filler', true, '2027-01-02 14:08:52.068013+00');
INSERT INTO public.messages VALUES (4, 4, '1798898932.090152', 'U00000002', 'Ana', 'member', 'Filler
and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Filler"}]', 'Re: Filler', true, '2027-01-02 14:08:52.090681+00');
INSERT INTO public.messages VALUES (4, 5, '1798898932.114583', 'U00000002', 'Ana', 'member', 'Filler
and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Filler"}]', 'Re: Filler', true, '2027-01-02 14:08:52.115311+00');
INSERT INTO public.messages VALUES (4, 6, '1798898932.138276', 'U00000002', 'Ana', 'member', 'Filler
and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Filler"}]', 'Re: Filler', true, '2027-01-02 14:08:52.13882+00');
INSERT INTO public.messages VALUES (4, 7, '1798898932.160842', 'U00000002', 'Ana', 'member', 'Filler
and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on and so on', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, '[{"text":"Re: Filler"}]', 'Re: Filler', true, '2027-01-02 14:08:52.161658+00');
INSERT INTO public.messages VALUES (4, 8, '1798898932.960841', 'U00000002', 'Ana', 'member', 'File it
call ticket {"title": "Printer on fire"}', 'Sat 2027-01-02 15:08 Europe/Oslo', NULL, NULL, NULL, true, '2027-01-02 14:08:52.962215+00');
INSERT INTO public.messages VALUES (13, 1, '1798898932.997387', 'U00000003', 'Bo', 'member', 'Unfinished
call calculate {"expression": "6*7"}', 'Sat 2027-01-02 14:08 UTC', NULL, NULL, NULL, true, '2027-01-02 14:08:52.998479+00');


INSERT INTO public.model_calls VALUES (1, 'openai/fake-model', '2027-01-02 14:08:52.004536+00', 1.782, 1301, 0, 20, NULL, '');
INSERT INTO public.model_calls VALUES (1, 'openai/fake-model', '2027-01-02 14:08:52.016194+00', 0.467, 1450, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (2, 'openai/fake-model', '2027-01-02 14:08:52.030557+00', 0.711, 1534, 0, 10, NULL, '');
INSERT INTO public.model_calls VALUES (2, 'openai/fake-model', '2027-01-02 14:08:52.035488+00', 0.542, 1608, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (3, 'openai/fake-model', '2027-01-02 14:08:52.038172+00', 0.414, 1274, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (4, 'openai/fake-model', '2027-01-02 14:08:52.045882+00', 1.187, 1554, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (5, 'openai/fake-model', '2027-01-02 14:08:52.069245+00', 0.462, 1834, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (6, 'openai/fake-model', '2027-01-02 14:08:52.092066+00', 1.261, 2114, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (7, 'openai/fake-model', '2027-01-02 14:08:52.116795+00', 0.581, 2394, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (8, 'openai/fake-model', '2027-01-02 14:08:52.139615+00', 0.658, 2674, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (NULL, 'openai/fake-model', '2027-01-02 14:08:52.14227+00', 0.409, 1194, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (9, 'openai/fake-model', '2027-01-02 14:08:52.162718+00', 0.765, 1817, 0, 2, NULL, '');
INSERT INTO public.model_calls VALUES (10, 'openai/fake-model', '2027-01-02 14:08:52.96307+00', 1.107, 1858, 0, 10, NULL, '');


INSERT INTO public.notes OVERRIDING SYSTEM VALUE VALUES (1, 'slack', 'T0HOME', 'C00000001', 'U00000002', 'Ana', 'Standup is at nine', '2027-01-02 14:08:52.008788+00');


INSERT INTO public.passage_words VALUES (1, 'week', 1);
INSERT INTO public.passage_words VALUES (1, 'parent', 1);
INSERT INTO public.passage_words VALUES (1, 'md', 1);
INSERT INTO public.passage_words VALUES (1, 'markdoc', 1);
INSERT INTO public.passage_words VALUES (1, 'leav', 1);
INSERT INTO public.passage_words VALUES (1, 'handbook', 1);


INSERT INTO public.passages VALUES (1, 1, 1, '''handbook'':1A ''leav'':2A,5 ''markdoc'':7 ''md'':3A ''parent'':4 ''week'':8', '', 'Parental leave is markdocs weeks.');


INSERT INTO public.river_job VALUES (1, 'completed', 1, 1, '2027-01-02 14:08:52.026668+00', '2027-01-02 14:08:52.02372+00', '2027-01-02 14:08:52.038012+00', '2027-01-02 14:08:52.02372+00', 1, '{"turn": 2, "thread": 1}', '{node-azczszpxatnw}', NULL, 'turn', '{}', 'slack', '{}', NULL, NULL);
INSERT INTO public.river_job VALUES (2, 'completed', 1, 1, '2027-01-02 14:08:52.043528+00', '2027-01-02 14:08:52.040973+00', '2027-01-02 14:08:52.049349+00', '2027-01-02 14:08:52.040973+00', 1, '{"turn": 4, "thread": 4}', '{node-azczszpxatnw}', NULL, 'turn', '{}', 'slack', '{}', NULL, NULL);


INSERT INTO public.river_leader VALUES ('2027-01-02 14:08:51.968473+00', '2027-01-02 14:09:06.968473+00', 'node-azczszpxatnw', 'default');


INSERT INTO public.river_migration VALUES ('main', 1, '2027-01-02 14:08:51.823634+00');
INSERT INTO public.river_migration VALUES ('main', 2, '2027-01-02 14:08:51.8259+00');
INSERT INTO public.river_migration VALUES ('main', 3, '2027-01-02 14:08:51.831276+00');
INSERT INTO public.river_migration VALUES ('main', 4, '2027-01-02 14:08:51.832207+00');
INSERT INTO public.river_migration VALUES ('main', 5, '2027-01-02 14:08:51.836643+00');
INSERT INTO public.river_migration VALUES ('main', 6, '2027-01-02 14:08:51.841499+00');
INSERT INTO public.river_migration VALUES ('main', 7, '2027-01-02 14:08:51.842887+00');
INSERT INTO public.river_migration VALUES ('main', 8, '2027-01-02 14:08:51.846565+00');


INSERT INTO public.river_queue VALUES ('slack', '2027-01-02 14:08:51.970026+00', '{}', NULL, '2027-01-02 14:08:51.970026+00');


INSERT INTO public.schedules OVERRIDING SYSTEM VALUE VALUES (1, 'slack', 'T0HOME', 'C00000001', '1798898931.993434', 'general', false, 'U00000002', 'Ana', '{"name":"general"}', '{"id":"U00000002","name":"Ana","time_zone":"Europe/Oslo"}', 'Stretch', '0 8 * * *', 'Europe/Oslo', '2027-01-03 07:00:00+00', '-infinity', '2027-01-02 14:08:52.012008+00');


INSERT INTO public.seals VALUES (1, 1, '2027-01-02 14:08:52.956014+00', false, 'call', '\x7f77a479c4f47691265e0f80c6d265f3517eccf46620c63c1cdb093ccdde21e3', '\xeab599a29ce914d2f23b315912ba7669d0977b22c33e7bb560441ab2dafeedaf', '\xe1fb258ae4b55e90f375f0845b49d97ebe1febe4d5f8a843aa7bb76e32656934');
INSERT INTO public.seals VALUES (2, 2, '2027-01-02 14:08:52.956014+00', false, 'call', '\x0e86cd57b00bcbc5d7a8661fed26ee2fba1445c19eb60b9facf997f996e38ce9', '\x424135d99a3cf80168533209216beb40d47fcc9d8333a38c395d50f2c643c708', '\x98c69f1ccf1dafce77abe45a6ed870f3f60a48ee980fdd73392965703ccec6f4');
INSERT INTO public.seals VALUES (3, 3, '2027-01-02 14:08:52.956014+00', false, 'call', '\x2b786b5269f9d866d83436afb77d3cd314875c376890ec44ab9045c2d40306c2', '\xae73aa8ece244464a2beffe9148559f1aab38d02aa5bab8c35f3f49dc48f0452', '\x8946abe098da25455b3616a66b9d6e18a092f96c5912a30675f5bbb140845cc1');


INSERT INTO public.settings VALUES ('slack.cursors.T0HOME', '{"born":"2027-01-02T14:08:51.982559Z","replicas":{"GSHLMJYE7XTIJRDGXEJMUXX4QG":{"through":"2027-01-02T14:08:51.982559Z","saved":"2027-01-02T14:08:52.991372403Z"}}}');


INSERT INTO public.spending VALUES ('2027-01-02', 'slack', 'C00000001', 'U00000002', 5927, 0, 5927);
INSERT INTO public.spending VALUES ('2027-01-02', 'slack', 'D00000004', 'U00000002', 16739, 0, 16739);


INSERT INTO public.threads OVERRIDING SYSTEM VALUE VALUES (1, 'slack', 'T0HOME', 'C00000001', '1798898931.993434', 2, NULL, 'node-azczszpxatnw', 'U00000002', -1000000, -1000000, '', false, 0, '2027-01-02 14:08:51.993434+00', '2027-01-02 14:08:52.01937+00');
INSERT INTO public.threads OVERRIDING SYSTEM VALUE VALUES (4, 'slack', 'T0HOME', 'D00000004', '', 8, NULL, 'node-azczszpxatnw', 'U00000002', -1000000, 5, 'SUMMARY fact-old', false, 1, '2027-01-02 14:08:52.036382+00', '2027-01-02 14:08:52.962215+00');
INSERT INTO public.threads OVERRIDING SYSTEM VALUE VALUES (13, 'slack', 'T0HOME', 'D00000005', '', 1, -1, 'node-azczszpxatnw', 'U00000003', -1000000, -1000000, '', false, 0, '2027-01-02 14:08:52.997387+00', '2027-01-02 14:08:52.998479+00');


INSERT INTO public.tool_calls OVERRIDING SYSTEM VALUE VALUES (1, 1, 'YPYPJ5DZE2-0.1', '2027-01-02 14:08:52.006973+00', 'slack', 'T0HOME', 'C00000001', 'general', false, 'U00000002', 'Ana', 'openai/fake-model', 'remember', 'local', '{"text":"Standup is at nine"}', 'Saved as note 1.', 'ok', 2.359, '', '', NULL, '2027-01-02 14:08:52.008788+00', '\xdd1b1589add05af0175d139d01747646');
INSERT INTO public.tool_calls OVERRIDING SYSTEM VALUE VALUES (2, 1, 'YPYPJ5DZE2-1.1', '2027-01-02 14:08:52.01159+00', 'slack', 'T0HOME', 'C00000001', 'general', false, 'U00000002', 'Ana', 'openai/fake-model', 'schedule', 'local', '{"cron":"0 8 * * *","prompt":"Stretch"}', 'Schedule 1 runs at `0 8 * * *`, next on Sun 3 Jan 2027 at 08:00, then Mon 4 Jan 2027 at 08:00, then Tue 5 Jan 2027 at 08:00 (Europe/Oslo).', 'ok', 3.9, '', '', NULL, '2027-01-02 14:08:52.012008+00', '\xe8086de3e1e63b5e147ee7b9bd72732f');
INSERT INTO public.tool_calls OVERRIDING SYSTEM VALUE VALUES (3, 2, 'TJ6TWPS3OT-0.1', '2027-01-02 14:08:52.031547+00', 'slack', 'T0HOME', 'C00000001', 'general', false, 'U00000002', 'Ana', 'openai/fake-model', 'search_docs', 'read', '{"query":"parental leave"}', '**handbook/leave.md**
Parental leave is markdocs weeks.', 'ok', 2.94, '', '', NULL, '2027-01-02 14:08:52.035124+00', '\x9ca522373693f343c504c40a1e166879');
INSERT INTO public.tool_calls OVERRIDING SYSTEM VALUE VALUES (4, 10, 'ZX4GQY2OCH-0.1', '2027-01-02 14:08:52.965931+00', 'slack', 'T0HOME', 'D00000004', '', true, 'U00000002', 'Ana', 'openai/fake-model', 'ticket', 'write', '{"title":"Printer on fire"}', '', 'waiting', 0, '', '', NULL, NULL, '\xcfa063dd5664b0c236f087cd369531c9');
INSERT INTO public.tool_calls OVERRIDING SYSTEM VALUE VALUES (5, 11, 'GSSQL4DEEI-0.1', '2027-01-02 14:08:53.000113+00', 'slack', 'T0HOME', 'D00000005', '', true, 'U00000003', 'Bo', 'openai/fake-model', 'calculate', 'read', '{"expression":"6*7"}', '`6*7` = 42', 'ok', 0.07, '', '', NULL, '2027-01-02 14:08:53.00055+00', '\xae7f4f62d6bed9abe65af35916d46c7c');


INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (7, 4, 5, '1798898932.114583', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932114583', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.117756}', NULL, '2027-01-02 14:08:52.115311+00', '2027-01-02 14:08:52.118275+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, '1798898931.993434', 'slack', 'C00000001', 'general', 'U00000002', 'Ana', false, 'https://home.slack.example/archives/C00000001/p1798898931993434', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.017278}', NULL, '2027-01-02 14:08:51.999957+00', '2027-01-02 14:08:52.019287+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (2, 1, 2, '1798898932.017365', 'slack', 'C00000001', 'general', 'U00000002', 'Ana', false, 'https://home.slack.example/archives/C00000001/p1798898932017365?thread_ts=1798898931.993434&cid=C00000001', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.036284}', NULL, '2027-01-02 14:08:52.01937+00', '2027-01-02 14:08:52.036557+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (3, 4, 1, '1798898932.036382', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932036382', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.038844}', NULL, '2027-01-02 14:08:52.036795+00', '2027-01-02 14:08:52.039833+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (4, 4, 2, '1798898932.038933', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932038933', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.047332}', NULL, '2027-01-02 14:08:52.040455+00', '2027-01-02 14:08:52.048179+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (5, 4, 3, '1798898932.067547', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932067547', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.069955}', NULL, '2027-01-02 14:08:52.068013+00', '2027-01-02 14:08:52.070338+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (6, 4, 4, '1798898932.090152', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932090152', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.093604}', NULL, '2027-01-02 14:08:52.090681+00', '2027-01-02 14:08:52.093968+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (8, 4, 6, '1798898932.138276', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932138276', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.140532}', NULL, '2027-01-02 14:08:52.13882+00', '2027-01-02 14:08:52.141022+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (9, 4, 7, '1798898932.160842', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932160842', 'slack', 'done', 'answered', 0, false, NULL, NULL, '{1798898932.163902}', NULL, '2027-01-02 14:08:52.161658+00', '2027-01-02 14:08:52.164269+00');
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (11, 13, 1, '1798898932.997387', 'slack', 'D00000005', '', 'U00000003', 'Bo', true, 'https://home.slack.example/archives/D00000005/p1798898932997387', 'slack', 'queued', NULL, 0, false, '{"id":"1798898932.997387","thread":{"platform":"slack","workspace":"T0HOME","channel":"D00000005"},"channel":{"direct":true},"author":{"id":"U00000003","name":"Bo"},"audience":"bot","text":"","time":"2027-01-02T14:08:52.997387Z","link":"https://home.slack.example/archives/D00000005/p1798898932997387"}', '{"rounds":[{"calls":[{"id":"call_5","key":"GSSQL4DEEI-0","model":"openai/fake-model","name":"calculate","arguments":"{\"expression\": \"6*7\"}"}],"stop":"tools"}],"extras":{}}', '{}', NULL, '2027-01-02 14:08:52.998479+00', NULL);
INSERT INTO public.turns OVERRIDING SYSTEM VALUE VALUES (10, 4, 8, '1798898932.960841', 'slack', 'D00000004', '', 'U00000002', 'Ana', true, 'https://home.slack.example/archives/D00000004/p1798898932960841', 'slack', 'waiting', NULL, 0, false, '{"id":"1798898932.960841","thread":{"platform":"slack","workspace":"T0HOME","channel":"D00000004"},"channel":{"direct":true},"author":{"id":"U00000002","name":"Ana","time_zone":"Europe/Oslo"},"audience":"bot","text":"","time":"2027-01-02T14:08:52.960841Z","link":"https://home.slack.example/archives/D00000004/p1798898932960841"}', '{"rounds":[{"calls":[{"id":"call_4","key":"ZX4GQY2OCH-0","model":"openai/fake-model","name":"ticket","arguments":"{\"title\": \"Printer on fire\"}"}],"stop":"tools"}],"extras":{}}', '{1798898932.969838}', NULL, '2027-01-02 14:08:52.962215+00', NULL);


SELECT pg_catalog.setval('public.collections_id_seq', 1, true);


SELECT pg_catalog.setval('public.documents_id_seq', 1, true);


SELECT pg_catalog.setval('public.events_id_seq', 1, false);


SELECT pg_catalog.setval('public.goose_db_version_id_seq', 6, true);


SELECT pg_catalog.setval('public.notes_id_seq', 1, true);


SELECT pg_catalog.setval('public.river_job_id_seq', 2, true);


SELECT pg_catalog.setval('public.river_notification_id_seq', 1, false);


SELECT pg_catalog.setval('public.schedules_id_seq', 1, true);


SELECT pg_catalog.setval('public.threads_id_seq', 13, true);


SELECT pg_catalog.setval('public.tool_calls_id_seq', 5, true);


SELECT pg_catalog.setval('public.turns_id_seq', 11, true);


ALTER TABLE ONLY public.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (dimension, grain, start, platform, key);


ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (call_id);


ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT attachments_pkey PRIMARY KEY (thread_id, seq, "position");


ALTER TABLE ONLY public.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (kind, id);


ALTER TABLE ONLY public.call_blocks
    ADD CONSTRAINT call_blocks_pkey PRIMARY KEY (block);


ALTER TABLE ONLY public.call_index
    ADD CONSTRAINT call_index_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.chain
    ADD CONSTRAINT chain_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY public.collections
    ADD CONSTRAINT collections_identity UNIQUE (name);


ALTER TABLE ONLY public.collections
    ADD CONSTRAINT collections_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.console_attempts
    ADD CONSTRAINT console_attempts_pkey PRIMARY KEY (source);


ALTER TABLE ONLY public.console_passes
    ADD CONSTRAINT console_passes_pkey PRIMARY KEY (hash);


ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_identity UNIQUE (collection_id, path);


ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (turn_id);


ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.feedback
    ADD CONSTRAINT feedback_pkey PRIMARY KEY (turn_id, user_id);


ALTER TABLE ONLY public.goose_db_version
    ADD CONSTRAINT goose_db_version_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.messages
    ADD CONSTRAINT messages_identity UNIQUE (message_id, thread_id);


ALTER TABLE ONLY public.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (thread_id, seq);


ALTER TABLE ONLY public.model_calls
    ADD CONSTRAINT model_calls_identity UNIQUE (turn_id, started_at);


ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.passage_words
    ADD CONSTRAINT passage_words_pkey PRIMARY KEY (collection_id, word);


ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (document_id, "position");


ALTER TABLE ONLY public.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);


ALTER TABLE ONLY public.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.seals
    ADD CONSTRAINT seals_pkey PRIMARY KEY ("position");


ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (key);


ALTER TABLE ONLY public.spending
    ADD CONSTRAINT spending_pkey PRIMARY KEY (day, platform, channel, user_id);


ALTER TABLE ONLY public.threads
    ADD CONSTRAINT threads_identity UNIQUE (platform, workspace, channel, root);


ALTER TABLE ONLY public.threads
    ADD CONSTRAINT threads_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.tool_calls
    ADD CONSTRAINT tool_calls_identity UNIQUE (turn_id, call_key);


ALTER TABLE ONLY public.tool_calls
    ADD CONSTRAINT tool_calls_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_identity UNIQUE (thread_id, message_id);


ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (id);


CREATE INDEX call_index_terms ON public.call_index USING gin (terms);


CREATE INDEX events_by_turn ON public.events USING btree (turn_id) WHERE (turn_id IS NOT NULL);


CREATE INDEX notes_by_room ON public.notes USING btree (platform, workspace, channel, id);


CREATE INDEX passages_search ON public.passages USING gin (words, (ARRAY[collection_id]));


CREATE INDEX river_job_args_index ON public.river_job USING gin (args);


CREATE INDEX river_job_kind ON public.river_job USING btree (kind);


CREATE INDEX river_job_metadata_index ON public.river_job USING gin (metadata);


CREATE INDEX river_job_prioritized_fetching_index ON public.river_job USING btree (state, queue, priority, scheduled_at, id);


CREATE INDEX river_job_state_and_finalized_at_index ON public.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);


CREATE UNIQUE INDEX river_job_unique_idx ON public.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND public.river_job_state_in_bitmask(unique_states, state));


CREATE INDEX river_notification_created_at_idx ON public.river_notification USING btree (created_at);


CREATE INDEX river_notification_topic_id_idx ON public.river_notification USING btree (topic, id);


CREATE INDEX schedules_by_room ON public.schedules USING btree (platform, workspace, channel);


CREATE INDEX schedules_by_user ON public.schedules USING btree (user_id);


CREATE INDEX schedules_due ON public.schedules USING btree (next_run_at);


CREATE INDEX threads_working ON public.threads USING btree (channel) WHERE (job_id IS NOT NULL);


CREATE INDEX turns_by_user ON public.turns USING btree (user_id, created_at);


CREATE INDEX turns_unfinished ON public.turns USING btree (thread_id, seq) WHERE (state <> 'done'::text);


CREATE TRIGGER backlog AFTER INSERT ON public.events FOR EACH ROW EXECUTE FUNCTION public.add_to_backlog('event');


CREATE TRIGGER backlog AFTER INSERT ON public.tool_calls FOR EACH ROW EXECUTE FUNCTION public.add_to_backlog('call');


CREATE TRIGGER backlog AFTER UPDATE OF state ON public.turns FOR EACH ROW WHEN (((new.state = 'done'::text) AND (old.state <> 'done'::text))) EXECUTE FUNCTION public.add_to_backlog('turn');


CREATE TRIGGER backlog_born_done AFTER INSERT ON public.turns FOR EACH ROW WHEN ((new.state = 'done'::text)) EXECUTE FUNCTION public.add_to_backlog('turn');


ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_call_id_fkey FOREIGN KEY (call_id) REFERENCES public.tool_calls(id);


ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_turn_id_fkey FOREIGN KEY (turn_id) REFERENCES public.turns(id);


ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT attachments_thread_id_seq_fkey FOREIGN KEY (thread_id, seq) REFERENCES public.messages(thread_id, seq) ON UPDATE CASCADE ON DELETE CASCADE;


ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_collection_id_fkey FOREIGN KEY (collection_id) REFERENCES public.collections(id) ON DELETE CASCADE;


ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_turn_id_fkey FOREIGN KEY (turn_id) REFERENCES public.turns(id);


ALTER TABLE ONLY public.feedback
    ADD CONSTRAINT feedback_turn_id_fkey FOREIGN KEY (turn_id) REFERENCES public.turns(id);


ALTER TABLE ONLY public.passage_words
    ADD CONSTRAINT passage_words_collection_id_fkey FOREIGN KEY (collection_id) REFERENCES public.collections(id) ON DELETE CASCADE;


ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_document_id_fkey FOREIGN KEY (document_id) REFERENCES public.documents(id) ON DELETE CASCADE;


ALTER TABLE ONLY public.tool_calls
    ADD CONSTRAINT tool_calls_turn_id_fkey FOREIGN KEY (turn_id) REFERENCES public.turns(id);


ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_thread_id_fkey FOREIGN KEY (thread_id) REFERENCES public.threads(id);


