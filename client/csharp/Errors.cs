#nullable enable
using System;

namespace FleetLedger
{
    /// <summary>A call was refused, or has no known outcome.</summary>
    public abstract class LedgerException : Exception
    {
        private protected LedgerException(string message, string requestId)
            : base($"{message} (request id {requestId})") => RequestId = requestId;

        /// <summary>Names the call in the server's log and traces.</summary>
        public string RequestId { get; }
    }

    /// <summary>The ledger said no, and this attempt wrote nothing.</summary>
    public sealed class RefusalException : LedgerException
    {
        internal RefusalException(Reason reason, string message, bool afterUnknown, string requestId)
            : base(message, requestId) => (Reason, AfterUnknown) = (reason, afterUnknown);

        /// <summary>Unknown, if the reason is newer than this client.</summary>
        public Reason Reason { get; }

        /// <summary>An earlier attempt got no answer, and this refusal does not speak for it.</summary>
        public bool AfterUnknown { get; }
    }

    /// <summary>The call may have been applied. Send it again later, with the same ids.</summary>
    public sealed class OutcomeUnknownException : LedgerException
    {
        internal OutcomeUnknownException(string message, string requestId)
            : base(message, requestId) { }
    }
}
