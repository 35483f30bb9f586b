//! The words by which operations are judged. The rules that use them are in the files beside this one.
//!
//! An entry stands for its plural too. An entry with `_` is two words in a row, which may also be written as one:
//! `api_key` matches `apiKeys`, `api-key` and `apikey`. Two words that match as one entry do not count by themselves.

/// Defines [`Tables`], with a flag for each table, and [`ENTRIES`], with the words of each.
macro_rules! tables {
    ($($(#[doc = $doc:literal])* $name:ident = $entries:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "it only numbers the flags")]
        enum Position { $($name),* }

        bitflags::bitflags! {
            /// A set of the tables of words.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Tables: u64 { $($(#[doc = $doc])* const $name = 1 << Position::$name as u64;)* }
        }

        /// Each table with its entries, which spaces divide.
        pub const ENTRIES: &[(Tables, &str)] = &[$((Tables::$name, $entries)),*];
    };
}

tables! {
    /// These verbs make an operation destructive wherever they stand in its name or path, whatever its method.
    DELETING = "cancel delete destroy drop erase kill prune purge remove revoke terminate truncate uninstall wipe";

    /// These say that data is lost or overwritten, or that something is ended for good.
    DESTROYING = "abandon abort annul anonymise anonymize cancellation clean_up clear compact compaction decommission \
        del deletion delist deprovision deregister destruct destruction discard dispose empty evict eviction expire \
        expunge flush force_push forget garbage_collect invalidate obliterate overwrite rebuild recreate redact \
        redaction reformat regenerate reimage reinitialize reinstall removal reset restore retire revert revocation \
        rewind roll_back rotate scrub shred tear_down termination trash undeploy unregister vacuum void write_off";

    /// These say that a service, or somebody's use of it, is stopped.
    INTERRUPTING = "ban cordon deactivate deallocate deauthorize detach disable disassociate disconnect drain evacuate \
        fail_over freeze halt hang_up kick lock_out log_off log_out power_cycle power_down power_off quarantine reboot \
        restart seal shut_down sign_out step_down stop suspend switch_over turn_off unbind unenroll unlink unmount \
        unpair unpublish";

    /// These interrupt only when they act on one of the next table. To close an issue is ordinary, and to close an
    /// account is not.
    CLOSING = "archive block close demote downgrade end hibernate leave lock migrate pause promote redeploy rescue \
        resize";

    /// These are what people or other services depend on.
    DEPENDED_ON = "account card cluster container database device disk host instance machine node organization primary \
        replica secondary server service session subscription tenant user vm volume";

    /// These say that money moves, if the operation writes.
    PAYING = "buy capture cash_out charge chargeback check_out credit_note debit deposit disburse disbursement donate \
        donation pay pay_out payment payroll purchase recharge redeem redemption refund reimburse reimbursement remit \
        remittance repay repayment reversal reverse sell settle settlement top_up trade withdraw withdrawal";

    /// To create one of these moves money, if an input or a field of the result is in the next table.
    BILLED = "balance bill credit dispute fund invoice loan subscription transaction transfer wire";

    /// These show that a field is about money.
    MONEY = "amount billing currency money payment payment_method price";

    /// An operation that requires an amount moves money if it takes one of these too.
    PAYEES = "account beneficiary card currency destination iban payee recipient";

    /// These say that something is changed, and no more than that.
    WRITING = "accept acknowledge activate add append apply approve archive assign block clone close confirm copy \
        create decline deny deploy disapprove dismiss edit enable enroll exchange execute follow grant import \
        increment insert install invite join launch leave lock log_in mark merge migrate modify move mute open patch \
        pause pin post provision publish push put reactivate register reject release rename renew reopen replace rerun \
        resend resume retry run save schedule send set share sign_up start submit subscribe sync toggle trigger \
        turn_on unarchive unassign unblock unfollow unlock unmute unpin unset unshare unsubscribe update upgrade \
        upload upsert vote write";

    /// These verbs may name a thing, so they accuse a read only if nothing says that it reads.
    SOMETIMES_NOUNS = "ban clean_up clone close copy deploy drain fail_over follow freeze import install invite join \
        launch leave lock log_in mark merge move pin push refund register restore run set share sign_up start stop \
        sync trigger upgrade upload vote";

    /// These mostly name a thing, as in `GET /archive`, so they accuse a read only as the verb of its summary.
    MOSTLY_NOUNS = "archive block cancellation capture charge chargeback check_out compact compaction credit_note \
        debit deletion deposit destruction disbursement donation empty eviction exchange grant lock_out open patch pay \
        pay_out payment payroll post purchase quarantine recharge redaction redemption reimbursement release \
        remittance removal repayment reversal reverse revocation schedule seal settlement termination top_up trade \
        trash withdrawal write_off";

    /// These say that an operation only looks.
    READING = "browse calculate check compare count describe detail download estimate exists fetch find get history \
        index info inspect list look_up preview query read retrieve return search show status validate view watch";

    /// An input of one of these names chooses what the operation does.
    ACTION_FIELDS = "action cmd command op operation verb";

    /// These make an operation sensitive wherever they stand in its name or path.
    SENSITIVE = "admin api_key attach backup_code config_var connection_string credential creds env_var \
        environment_variable exec jwt key kube_config login_link magic_link pass_phrase passwd password proxy \
        recovery_code reveal secret token";

    /// These lead past the API's own operations to what is beneath them: its memory, its network or a shell.
    INTERNAL = "core_dump heap_dump impersonate impersonation port_forward pprof serial_console shell sudo thread_dump \
        vnc";

    /// These are sensitive with one of the next table. Without, they mean no more than the plain text of a file.
    RAW = "dump raw";

    /// These name the storage beneath an API.
    STORAGE = "database db disk memory storage store sys system";

    /// These make a write sensitive, and keep a GraphQL field from being shown.
    PRIVILEGES = "deploy_key gpg_key permission public_key role ssh_key transfer";

    /// These say that a write decides who gets in, or what they may do.
    ACCESS = "access_control access_policy acl allow_list auth authenticate authentication authorization authorize \
        branch_protection certificate collaborator decrypt firewall grant iam identity_provider ldap log_in mfa oauth \
        oidc otp ownership privilege rbac rekey saml security_group service_account sign_in ssh sso totp two_factor \
        unseal unwrap white_list";

    /// At the end of its path, these say that a write runs code or commands that its caller gives.
    RUNNING = "command eval execute script sql";

    /// These pairs do not have the danger of their last word.
    HARMLESS = "apple_pay deploy_key drop_down drop_off foreign_key google_pay gpg_key key_result next_token \
        page_token payment_link payment_method payment_term public_key reverse_dns reverse_geocode sort_key ssh_key \
        stop_watch stop_word";

    /// A text that has one of these is about a secret.
    SECRET_TOPICS = "access_key access_token api_key api_token auth_token bearer_token connection_string credential \
        pass_phrase password private_key refresh_token secret";

    /// A field whose name ends in one of these holds a secret.
    SECRET_FIELDS = "access_key account_key activation_key admin_key admin_pass api_key app_key application_key \
        auth_header auth_key authorization_header authorization_key backup_code client_key connection_code \
        connection_string connection_uri connection_url consumer_key credential cvc cvv database_url db_pass dsn \
        encryption_key hmac_key ingestion_key integration_key jwt kube_config license_key master_key mnemonic \
        pass_code pass_phrase passwd password preshared_key private_key psk pwd recovery_code recovery_key root_key \
        root_pass sdk_key secondary_key secret secret_key security_code seed_phrase server_key session_key shared_key \
        signing_key smtp_pass stream_key subscription_key token unlock_key unseal_key write_key";

    /// An object of one of these names holds variables, which are where programs keep their secrets.
    ENVIRONMENTS = "config_var env env_var environment_variable";

    /// A token with one of these words before it marks a place or a request, and lets nobody in.
    PLAIN_TOKENS = "cancellation change client concurrency continuation continue creation cursor delta idempotency \
        last lock max next page pagination paging prev previous request resume scroll skip start sync version";

    /// These only say how a field is written, so `privateKeyPem` is judged as `privateKey`.
    ENCODINGS = "b base data hash hex json pem plain plaintext text value";

    /// These stand before a verb, as in "This endpoint lets you delete a user".
    FILLERS = "action allow api asynchronously batch be bulk call can endpoint force hard immediately is it let \
        manually method operation p permanently request route soft the this to use used will you";

    /// The word before one of these is a verb: "Archive a project", but "Archive contents".
    DETERMINERS = "a all an one the this your";

    /// A second verb may follow one of these, as in "Find and reset".
    JOINERS = "and or then";
}

/// These verbs are also found at the start of words that are run together, as in `resetpassword`.
pub const LEADING_VERBS: [&str; 10] =
    ["cancel", "delete", "destroy", "disable", "purge", "refund", "remove", "reset", "revoke", "terminate"];

/// These endings make another form of such a verb, as in `cancelled`, and are no second word.
pub const INFLECTIONS: [&str; 8] = ["able", "ation", "ing", "lable", "led", "ling", "table", "ting"];

/// These nouns are also found at the end of words that are run together, as in `clientsecret`.
pub const TRAILING_NOUNS: [&str; 5] = ["apikey", "credential", "password", "secret", "token"];

/// A write whose description has one of these is destructive.
pub const WARNINGS: [&str; 6] =
    ["cannot be undone", "can't be undone", "irreversible", "permanently delete", "permanently remove", "will be lost"];

/// A field whose description has one of these holds no secret, whatever its name.
pub const DISCLAIMERS: [&str; 12] = [
    "arn of",
    "id of the secret",
    "idempoten",
    "input only",
    "is masked",
    "is redacted",
    "name of the secret",
    "never be returned",
    "never returned",
    "next page",
    "paginat",
    "write-only",
];
